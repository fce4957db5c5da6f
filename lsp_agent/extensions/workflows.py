"""Workflows: sub-agents, questions and test runs in an order that a YAML file fixes."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lsp_agent.core import plain_yaml
from lsp_agent.guidance.front_matter import Unusable

BUILT_IN_VALUES = ("arguments", "diff", "git_changes")
PLACEHOLDER = re.compile(r"\{\{\s*([\w-]+)\s*\}\}")


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    id: str = Field(pattern=r"^[\w-]+$")
    task: str = ""
    agent: str = "explorer"
    ask: str = ""
    options: tuple[str, ...] = ()
    test: bool = False
    findings: bool = False  # the result's `path:line: text` lines become diagnostics
    # Each names an earlier result, and a pattern that it must match.
    when: dict[str, re.Pattern[str]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.task, self.ask, self.test))) != 1:
            raise ValueError("a step has exactly one of task, ask and test")
        return self

    def is_due(self, results: Mapping[str, str]) -> bool:
        return all(pattern.search(results[name]) for name, pattern in self.when.items())


class _Stage(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    parallel: list[Step] = Field(min_length=1, max_length=20)

    @model_validator(mode="before")
    @classmethod
    def _one_step_is_a_stage(cls, given: object) -> object:
        return given if isinstance(given, dict) and "parallel" in given else {"parallel": [given]}


class Workflow(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    description: str = ""
    steps: list[_Stage] = Field(min_length=1, max_length=100)

    @property
    def stages(self) -> list[list[Step]]:
        return [stage.parallel for stage in self.steps]

    @model_validator(mode="after")
    def _uses_only_earlier_results(self) -> Self:
        known = set(BUILT_IN_VALUES)
        for stage in self.stages:
            for step in stage:
                if unknown := {*PLACEHOLDER.findall(step.task + step.ask), *step.when} - known:
                    raise ValueError(f"the step {step.id} uses {min(unknown)}, which no earlier step gives")
                if stage[1:] and not step.task:
                    raise ValueError(f"the step {step.id} cannot be parallel: only tasks can")
            for step in stage:
                if step.id in known:
                    raise ValueError(f"the id {step.id} is taken")
                known.add(step.id)
        return self


@lru_cache(maxsize=256)
def parse_workflow(text: str) -> Workflow:
    """Raises `Unusable`."""
    try:
        return Workflow.model_validate(plain_yaml.load(text))
    except (OverflowError, RecursionError) as error:
        raise Unusable(f"has a pattern that cannot be compiled: {error}") from error
    except yaml.YAMLError as error:
        raise Unusable(f"is not YAML: {' '.join(str(error).split())[:200]}") from error
    except ValidationError as errors:
        first = errors.errors()[0]
        place = ".".join(str(step + 1 if isinstance(step, int) else step) for step in first["loc"])
        message = first["msg"].removeprefix("Value error, ")
        raise Unusable(
            f"is wrong{place and f' at {place}'}: {message}".replace(".parallel.1", "")
        ) from errors
