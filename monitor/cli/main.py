"""The entry point: the list of commands, and a user's mistake told in one line instead of a traceback."""

import os
import sys
from collections.abc import Collection
from inspect import getdoc

import typer

from monitor import deferred
from monitor.runtime.errors import explain

# Each command's module in this package, and its summary. Its function is named after it (`send_video`), and
# that function's docstring continues the summary in the command's own help.
COMMANDS = {
    "run": ("run", "Run the daemon."),
    "demo": ("demo", "Watch a simulated site: it is learned, then an intruder comes and a disk fails."),
    "check": ("configuration", "Validate a config file."),
    "schema": (
        "configuration",
        "Print the JSON Schema of an alert or of the config file, or the AsyncAPI document.",
    ),
    "topics": (
        "configuration",
        "Print the commands that make the Kafka topics and least ACLs, and verify the cluster.",
    ),
    "repair": ("configuration", "Save what a damaged embedded file still holds."),
    "status": ("status", "Show the workers, cameras, receivers and open incidents."),
    "alerts": ("alerts", "Print the alerts, oldest first."),
    "export": ("export", "Write an incident's clip, picture and events to a folder."),
    "rejected": ("alerts", "Print why records were refused, as JSON Lines."),
    "test-alert": (
        "alerts",
        "Send a test alert through the running daemon, past any route or silence, and say who got it.",
    ),
    "arm": ("orders", "Arm zones: whatever moves or appears in them is an intrusion."),
    "disarm": ("orders", "Disarm zones."),
    "silence": ("orders", "Keep alerts from people for a time, or every week."),
    "acknowledge": ("orders", "Close a disk's incident, and keep the disk quiet until it gets worse."),
    "normal": (
        "orders",
        "Take what a camera saw in an incident as normal, so that it raises no more alerts.",
    ),
    "relearn": ("orders", "Learn anew what is normal for a source."),
    "retire": ("orders", "Close a source's incidents and stop expecting it."),
    "erase": ("orders", "Retire a source, and remove its pictures, clips, alerts and scores for good."),
    "orders": ("orders", "List the silences, armings, acknowledgements and accepted outliers in force."),
    "undo": ("orders", "Take back an order."),
    "tune": (
        "tune",
        "Replay the recorded scores under other settings, and show the incidents gained and lost.",
    ),
    "collector": ("disks", "Print the one-file collector, which sends another host's SMART data."),
    "weights": ("video", "Fetch all the pretrained weights that cameras need into a folder."),
    "send video": ("video", "Send a camera's frames."),
    "send disks": ("disks", "Send readings from files, or from this host's disks through smartctl."),
    "train video": ("video", "Learn what is normal from one camera's footage."),
    "train images": ("images", "Learn labelled classes of normal pictures."),
    "score video": ("video", "Score every frame as the daemon would, with this model pinned."),
    "score disks": ("disks", "Score readings in time order, as the daemon would."),
    "score images": (
        "images",
        "Give each picture's score, its likeliest class, and whether it is an outlier.",
    ),
}
GROUPS = {
    "send": "Send frames or disk readings to the daemon.",
    "train": "Make a model file from normal footage or images.",
    "score": "Score files without a daemon: one JSON line per record.",
}


def app_for(arguments: Collection[str]) -> typer.Typer:
    """Loads only the command that the arguments name. The others are merely listed, for `--help`."""
    app = typer.Typer(
        help="Learns what is normal for cameras and disks, and says when something is not.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    groups = {name: typer.Typer(help=purpose, no_args_is_help=True) for name, purpose in GROUPS.items()}
    for name, group in groups.items():
        app.add_typer(group, name=name)
    for name, (module, summary) in COMMANDS.items():
        words = name.split()
        is_named = all(word in arguments for word in words)
        function = deferred.command(module, "_".join(words).replace("-", "_")) if is_named else lambda: None
        register = groups.get(words[0], app).command(words[-1], help=f"{summary} {getdoc(function) or ''}")
        register(function)
    return app


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Threads that spin while they wait for each other take many times their share of a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app_for(sys.argv[1:])(prog_name="oddwatch")
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"oddwatch: {message}")
