from monitor.demo.simulated_cameras import Event, SimulatedCamera
from monitor.engine.outbox import take_incidents
from monitor.model.topics import Record
from tests.monitor.processors.cameras.rig import EPOCH, Rig, empty


def test_a_camera_that_moves_to_another_shard_keeps_its_model_and_is_stored_there():
    old, yard = Rig(learn_for=10), SimulatedCamera("yard", traffic=0)
    old.play(17, yard=yard)
    entries = {name: value for name, value in old.stored.items() if name.partition("/")[2] == "yard"}
    new = Rig(now=old.now)
    new.processor.inherit(new.shard, "yard", entries)
    assert new.play(3, yard=yard) == []
    assert new.reports["yard"]["state"] == "watching" and new.stored.keys() >= entries.keys()


def test_its_open_incident_goes_on_there_and_the_old_shard_says_no_more(watching):
    old = watching()
    lobby = empty((Event.INTRUDER, old.now + 1, old.now + 7))
    assert old.play(4, lobby=lobby) == ["outlier firing"]
    incident, entries, new = old.alerts[0].data.incident, dict(old.stored), Rig(now=old.now)
    new.shard.incidents.inherit(take_incidents(entries))
    new.processor.inherit(new.shard, "lobby", entries)
    old.processor.hand_over(old.shard, "lobby")
    old.shard.incidents.hand_over("lobby", [incident], 0)
    assert old.play(60) == []
    assert old.stored == {}
    assert new.play(10, lobby=lobby) == ["outlier recovered"]
    assert new.alerts[0].id == f"{incident}-2"


def test_a_successor_that_has_warmed_up_raises_the_same_incident(watching):
    old = watching()
    lobby = empty((Event.INTRUDER, old.now + 3, old.now + 7))
    old.play(3, lobby=lobby)
    new, times = Rig(old.stored, old.now), [old.now - step / 5 for step in range(10, 0, -1)]
    frames = [Record(0, 0, name, lobby.jpeg(t), EPOCH + t) for t in times for name in (b"lobby", b"erased")]
    new.processor.warm_up([(new.shard, frame, new.processor.parse(frame)) for frame in frames])
    assert old.play(2, lobby=lobby) == new.play(2, lobby=lobby) == ["outlier firing"]
    assert new.alerts[0].id == old.alerts[0].id
    assert new.processor.camera("erased") is None
