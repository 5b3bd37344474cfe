from lfgraph import progress


def test_the_time_left_ignores_the_start_and_what_was_skipped(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    with progress.progress_bar("maps", 100) as bar:
        for _ in range(19):
            bar.advance(skipped=True)
        for now in range(60, 94, 2):  # noqa: B007  (the clock reads it)
            bar.advance()
    first, second = capsys.readouterr().err.splitlines()
    assert (first, second) == ("maps: 20/100", "maps: 36/100, 0.50 scenes/s, 0:02:08 left")
