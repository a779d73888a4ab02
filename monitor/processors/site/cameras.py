"""Turns cameras' reports into health incidents. Cameras that fail together are one incident."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from monitor.model.alerts import Finding, Kind, Reason, Severity
from monitor.model.incidents import Incidents
from monitor.model.reports import CAMERA, ROLL, CameraProblem, Report, supersedes
from monitor.processors.site.expected_cameras import ExpectedCameras
from pipelines.trigger import Persistence, Quorum, Trigger

GATHER = 5.0  # seconds that a fault waits for others like it
MANY = Quorum(3)
STEADY = 5.0  # seconds of health that end an incident
FLAPPING = 200.0  # after a relapse within this time, health must last three times as long as it did
TAMPERINGS_TOLD = 3  # in a row, before that holds for them too
FLEET_SETTLES = 60.0  # cameras that share a cause go, and come back, over this long
UNREPORTED = 3600.0  # a camera whose reports stop for this long has no worker that will end its incident
FLEET = Kind.FLEET_CAMERAS, "cameras"
FINAL_STATES = {"ended": Reason.ENDED, "retired": Reason.RETIRED, "erased": Reason.RETIRED}
TAMPERING = Kind.CAMERA_COVERED, Kind.CAMERA_BLURRED, Kind.CAMERA_SCENE_CHANGED
FAULTS = {
    Kind.CAMERA_SILENT: "silent",
    Kind.CAMERA_FROZEN: "frozen",
    Kind.CAMERA_COVERED: "covered or dark",
    Kind.CAMERA_BLURRED: "blurred",
    Kind.CAMERA_DAMAGED: "showing a garbled picture",
    Kind.CAMERA_SCENE_CHANGED: "showing a changed scene",
    Kind.CAMERA_BLIND: "failing their self-test",
}


@dataclass
class CameraFault:
    """One fault of one camera. Its times are seconds watched."""

    began: float
    finding: Finding
    hold: float = STEADY
    recovery: Trigger | None = None  # runs while the camera is well
    reason: Reason = Reason.RECOVERED
    relapses: int = 0
    announced: bool = False
    in_fleet: bool = False

    @property
    def well_since(self) -> float:
        return math.inf if self.recovery is None or self.recovery.since is None else self.recovery.since

    def is_over(self, clock: float) -> bool:
        if self.recovery is None or not self.announced or clock <= self.began + GATHER:
            return False
        return not self.recovery.follow(clock, False, Persistence(0, self.hold))


class CameraHealth:
    def __init__(self) -> None:
        self._clock = self._fleet_changed = 0.0
        self._reports: dict[str, Report] = {}
        self._reported_at: dict[str, float] = {}
        self._faults: dict[tuple[Kind, str], CameraFault] = {}
        self._recoveries: dict[tuple[Kind, str], CameraFault] = {}
        self._fleet_endings: Counter[Reason] = Counter()  # why the fleet incident's faults were over
        self._expected = ExpectedCameras()
        self._resumed = False

    def observe(self, key: str, report: Report, time: float, incidents: Incidents) -> None:
        self._resume(incidents)
        if key.startswith(ROLL):
            self._expected.observe(key, report)
        elif key.startswith(CAMERA):
            self._apply_report(key.removeprefix(CAMERA), report)

    def review(self, incidents: Incidents, now: float, watched: float) -> None:
        self._resume(incidents)
        self._clock += watched
        for name, report in self._expected.missing(watched).items():
            self._apply_report(name, report)
        for kind in FAULTS:
            self._announce(kind, incidents, now)
        self._close(incidents, now)
        self._review_fleet(incidents, now)
        self._forget()

    def _resume(self, incidents: Incidents) -> None:
        for alert in () if self._resumed else incidents.open(*FAULTS):
            self._faults[alert.type, alert.subject] = CameraFault(0, alert.data, announced=True)
            self._reported_at[alert.subject] = 0
        self._resumed = True

    def _apply_report(self, name: str, report: Report) -> None:
        if name in self._reports and not supersedes(report, self._reports[name]):
            return
        self._reports[name], self._reported_at[name] = report, self._clock
        problem = report["health"]
        for kind in FAULTS:
            if problem and problem["kind"] == kind:
                self._note_fault(kind, name, _finding(problem, report["labels"]))
            elif (kind, name) in self._faults:
                reason = Reason.ACCEPTED if report["accepted"] else Reason.RECOVERED
                self._note_recovery(
                    kind, name, Reason.SUPERSEDED if problem else FINAL_STATES.get(report["state"], reason)
                )

    def _note_fault(self, kind: Kind, name: str, finding: Finding) -> None:
        last = self._recoveries.pop((kind, name), None)
        new = CameraFault(self._clock, finding, relapses=last.relapses + 1 if last else 0)
        fault = self._faults.setdefault((kind, name), new)
        well_for = self._clock - (last or fault).well_since
        is_tampering = finding.severity is Severity.WARNING and kind in TAMPERING
        if not is_tampering or fault.relapses >= TAMPERINGS_TOLD:
            fault.hold = max(fault.hold, min(3 * well_for, 3 * FLAPPING))
        if finding.severity.rank > fault.finding.severity.rank:
            fault.finding, fault.announced, fault.hold = finding, fault.in_fleet, STEADY
        fault.recovery = None

    def _note_recovery(self, kind: Kind, name: str, reason: Reason) -> None:
        fault = self._faults[kind, name]
        if kind is Kind.CAMERA_SILENT and not fault.announced:  # back already, or never away but elsewhere
            del self._faults[kind, name]
        elif fault.recovery is None:
            fault.recovery, fault.reason = Trigger(firing=True, since=self._clock), reason
        if reason in FINAL_STATES.values():
            fault.hold = 0

    def _announce(self, kind: Kind, incidents: Incidents, now: float) -> None:
        waiting = {
            name: fault for (of, name), fault in self._faults.items() if of is kind and not fault.announced
        }
        due = {name: fault for name, fault in waiting.items() if self._clock - fault.began >= GATHER}
        fleet = incidents.current(*FLEET)
        spreading = fleet and kind in (fleet.data.details or {}) and not self._fleet_is_settled()
        if due and (MANY.is_met(len(waiting)) or spreading):
            for fault in waiting.values():
                fault.announced = fault.in_fleet = True
            self._fleet_changed = self._clock
            return
        for name, fault in due.items():
            fault.announced = True
            incidents.fire(kind, name, now, fault.finding)

    def _close(self, incidents: Incidents, now: float) -> None:
        for key, fault in list(self._faults.items()):
            well_since = fault.well_since
            if fault.is_over(self._clock):
                del self._faults[key]
                self._recoveries[key] = replace(fault, recovery=Trigger(since=well_since))
                incidents.resolve(*key, now, fault.reason)
                if fault.in_fleet:
                    self._fleet_endings[fault.reason] += 1
                    self._fleet_changed = self._clock

    def _review_fleet(self, incidents: Incidents, now: float) -> None:
        members = {key: fault for key, fault in self._faults.items() if fault.in_fleet}
        if members and (MANY.is_met(len(members)) or not self._fleet_is_settled()):
            finding, last = _fleet_finding(members), incidents.current(*FLEET)
            incidents.fire(*FLEET, now, finding, worse=last is not None and _has_grown(finding, last.data))
        elif self._clock > 2 * GATHER:  # after a takeover, its members have been reported again by now
            usual = max(self._fleet_endings, key=self._fleet_endings.__getitem__, default=Reason.RECOVERED)
            incidents.resolve(*FLEET, now, Reason.SUPERSEDED if members else usual)
            self._fleet_endings.clear()
            for key, fault in members.items():  # the few that are left need a person each
                fault.in_fleet = False
                incidents.fire(*key, now, fault.finding)

    def _fleet_is_settled(self) -> bool:
        return self._clock - self._fleet_changed >= FLEET_SETTLES

    def _forget(self) -> None:
        self._recoveries = {
            key: last for key, last in self._recoveries.items() if self._clock - last.well_since < FLAPPING
        }
        for name in [name for name, at in self._reported_at.items() if self._clock - at > UNREPORTED]:
            del self._reported_at[name]
            self._reports.pop(name, None)
            for kind in FAULTS:
                if (kind, name) in self._faults:
                    self._note_recovery(kind, name, Reason.ENDED)


def _finding(problem: CameraProblem, labels: dict[str, str]) -> Finding:
    return Finding(
        severity=Severity(problem.get("severity", Severity.WARNING)),
        summary=problem["summary"],
        labels=labels,
        thumbnail=problem.get("thumbnail"),
        details={"fault": problem["id"]} if problem.get("id") else None,
    )


def _fleet_finding(members: dict[tuple[Kind, str], CameraFault]) -> Finding:
    counts = Counter(kind for kind, _ in members)
    problems = " and ".join(f"{count} {FAULTS[kind]}" for kind, count in counts.items())
    only_light = all(fault.finding.severity is Severity.INFO for fault in members.values())
    return Finding(
        severity=Severity.INFO if only_light else Severity.CRITICAL,
        summary=f"Cameras went wrong together, {problems}: check the switch or power supply they share.",
        sources=sorted({name for _, name in members})[:100],
        details={str(kind): count for kind, count in counts.items()},
    )


def _has_grown(finding: Finding, last: Finding) -> bool:
    count, earlier = (sum((each.details or {}).values()) for each in (finding, last))
    return bool(count > earlier or (earlier <= 100 and set(finding.sources or ()) - set(last.sources or ())))
