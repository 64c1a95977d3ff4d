from kinectviz.drivers.device import DeviceStatus
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.show.now_playing import NowPlaying
from kinectviz.sources.opening import pipeline_of
from tests.sources.fakes import ScriptedDevice, eventually, sensor_frames, stamp


def shown_after(playing, device, frames):
    earlier = playing.frames
    device.batches.append(frames)
    eventually(lambda: playing.update() or (playing.frames is not earlier and not playing.is_stale))


def test_a_silent_sensor_marks_the_picture_stale_says_why_and_heals():
    device = ScriptedDevice([], ends=False)
    with pipeline_of(device) as pipeline:
        playing = NowPlaying(pipeline)
        pipeline.start()
        assert playing.trouble == "Waiting for scripted: starting"
        shown_after(playing, device, sensor_frames([0], streams=device.streams))
        assert (playing.trouble, playing.people_status) == (None, "1 person")
        device.status = DeviceStatus(False, "unplugged")
        eventually(lambda: playing.update() or playing.is_stale)
        assert (playing.trouble, playing.frames.bodies, playing.frames.players) == (
            "Stale picture: unplugged",
            (),
            (),
        )
        assert playing.frames.depth is not None

        shown_after(
            playing, device, [*sensor_frames([1], streams=[Stream.DEPTH]), BodyFrame(stamp(1), stamp(1), ())]
        )
        assert (playing.trouble, playing.people_status) == (None, "nobody in view")
        shown_after(playing, device, sensor_frames([2], streams=device.streams))
        shown_after(playing, device, sensor_frames([3], streams=[Stream.DEPTH]))
        assert playing.people_status == "1 person"  # one set without a body frame is no empty room
        shown_after(playing, device, sensor_frames([40], streams=[Stream.DEPTH]))
        assert playing.people_status == "no body frames arriving"
