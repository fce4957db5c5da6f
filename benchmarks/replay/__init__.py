"""Replays a repository's merged commits as drafts, and compares our verdicts with its own checks.

    python -m benchmarks.replay --cache FOLDER CLONE...

Each clone has its dependencies installed, and is recognised by its folder's name in repositories.toml or
held_out.toml. The commits are the latest first-parent commits, up to the recorded head, that add or modify
a source file. Each is judged on a checkout of its parent: once as merged, and once with a seeded break.

With --tests, each draft is tested in place of being checked, and compared with the repository's suite in a
terminal, with that suite on the parent, and with its coverage report.

If a clone's checks read ignored build output, put an executable named CLONE.prepare beside the clone. It
runs in the clone, and brings that output up to date with the checked-out files: for one folder's checks
when that is its argument, and otherwise for the whole repository.

The benchmark needs Linux, because it runs in a network namespace that has only loopback.
"""
