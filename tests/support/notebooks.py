"""A notebook as Jupyter saves it."""

import json


def cell(source, kind="code", shown="OUTPUT", count=1):
    output = {"name": "stdout", "output_type": "stream", "text": [shown], "source": ["not a cell"]}
    ran = {"execution_count": count, "outputs": [output]} if kind == "code" else {}
    lines = source.splitlines(keepends=True)
    return {"cell_type": kind, "id": source.encode().hex()[-8:], "metadata": {}, "source": lines, **ran}


def saved(*cells, **layout):
    notebook = {"cells": cells, "metadata": {"scale": 1e-07}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, **{"indent": 1, "sort_keys": True, "ensure_ascii": False} | layout) + "\n"


TITLE, SETUP, REPORT = cell("# Café", "markdown"), cell("rate = 1\n# %%\nfee = 2"), cell("print(rate)")
STUDY = saved(TITLE, SETUP, REPORT)
