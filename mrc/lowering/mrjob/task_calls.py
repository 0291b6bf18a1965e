"""What a task asks of mrjob: counters, a status, and the name of its input."""

import os
from dataclasses import dataclass

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import const
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import function, method
from mrc.lowering.types import Const, Object, Type
from mrc_runtime.mrjob.api.compat import INPUT_FILE, jobconf_from_env
from mrc_runtime.mrjob.api.job import MRJob, counter_name
from mrc_runtime.program import calls

_ONE, _NONE = const(1), const(None)


@function(MRJob.increment_counter)
def _increment(body: Body, job: Value, group: Value, counter: Value, amount: Value = _ONE) -> Value:
    name = operations.fold(body, counter_name, [group, counter])
    if name is None:
        raise Refusal("M102", "`increment_counter` is compiled for a constant group and name")
    return operations.builtin(body, calls.count, name, amount)


function(MRJob.set_status, raw=True)(lambda body, job, msg: _NONE)


@dataclass(frozen=True)
class Environment(Type):
    is_static = True

    def __str__(self) -> str:
        return "os.environ"


@method(Object, ".environ")
def _environ(body: Body, owner: Value) -> Value:
    if owner.type != Object(os):
        raise Refusal("M104", "the attribute `environ` is not compiled")
    return Value(Environment())


def _variable(body: Body, name: Value, default: Value = _NONE) -> Value:
    asks_for_input = isinstance(name.type, Const) and name.type.value in INPUT_FILE
    if not (asks_for_input and body.module.reads_protocol):
        raise Refusal("M104", "the environment may change from run to run")
    name = operations.builtin(body, calls.input_name)
    return operations.invoke(body, const("file://"), "__add__", name)


function(os.getenv)(_variable)
method(Environment, "get", "__getitem__")(lambda body, _, *given: _variable(body, *given))


@function(jobconf_from_env)
def _jobconf(body: Body, variable: Value, default: Value = _NONE) -> Value:
    name = operations.fold(body, lambda text: text.replace(".", "_"), [variable])
    return _variable(body, name or variable)
