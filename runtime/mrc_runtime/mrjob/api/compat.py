"""`mrjob.compat`: Hadoop's settings, as a task finds them in its environment."""

import os
from typing import Any

# Under Hadoop's newer and older name.
INPUT_FILE = "mapreduce_map_input_file", "map_input_file"


def jobconf_from_env(variable: str, default: Any = None) -> Any:
    return os.environ.get(variable.replace(".", "_"), default)


get_jobconf_value = jobconf_from_env
