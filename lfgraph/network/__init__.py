"""The backbone, the head and the fusion. Running them on a CPU needs no torch; training does."""
