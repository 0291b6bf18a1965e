"""How Table II moves when one constant or workload parameter does."""

import argparse
import tempfile
from pathlib import Path

from paper_workloads import WORKLOADS, mean_row, row_of
from timing import print_table

CONSTANTS = {
    "ppe.cache_miss": (400,),
    "system.page_fault": (6400, 32000),
    "system.context_switch": (4800, 64000),
    "system.system_call": (1600, 19200),
    "system.polling": ("true",),
}
PARTITIONS = 2, 32
BLOCKS = 2048, 8192, 16384


def measure(label: str, folder: Path, block: int | None = None, **settings: object) -> list[str]:
    rows = []
    for each in WORKLOADS:
        if block and each.name == "histogram":
            each = each._replace(parameters={"block": block})
        results = each.sweep(each.make_input(folder), ["reference", "paper"], [6], **settings)
        rows.append(row_of(results))
    cells = (f"{row.self_reference:.2f}, {row.self_paper:.2f}, {row.gain:.2f}" for row in rows)
    return [label, *cells, f"{mean_row(rows).gain:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path("data/paper"), help="inputs are made here"
    )
    folder = parser.parse_args().data
    rows = [measure("as shipped", folder)]
    with tempfile.TemporaryDirectory() as scratch:
        machine = Path(scratch, "changed.toml")
        for name, values in CONSTANTS.items():
            for value in values:
                machine.write_text(f'base = "ps3"\n{name} = {value}\n')
                rows.append(measure(f"`{name}` {value}", folder, machine=str(machine)))
    rows += [measure(f"{count} partitions", folder, partitions=count) for count in PARTITIONS]
    rows += [measure(f"{block} pixels a block", folder, block) for block in BLOCKS]
    print("Each cell: the reference's self-speed-up on 6 SPEs, the paper's, and the gain.\n")
    print_table(["", *(each.title for each in WORKLOADS), "Mean gain"], rows)


if __name__ == "__main__":
    main()
