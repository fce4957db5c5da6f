import sys

from benchmarks.evaluation.command import main

sys.exit(main(sys.argv[1:]))
