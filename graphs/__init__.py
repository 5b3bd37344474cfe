from lfgraph.graphs.multicue import multicue
from lfgraph.graphs.dilf import dilf
from lfgraph.graphs.zhang2017 import zhang2017
