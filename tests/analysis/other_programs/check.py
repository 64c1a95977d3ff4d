"""Has OpenSim, Blender and the glTF validator read our motion files. They are too large for CI.

Install each by itself, since they need different NumPys:

    python -m venv /tmp/opensim && /tmp/opensim/bin/pip install opensim
    python -m venv /tmp/blender && /tmp/blender/bin/pip install bpy
    npm install --prefix /tmp/gltf gltf-validator
    python -m tests.analysis.other_programs.check --opensim /tmp/opensim/bin/python \\
        --blender /tmp/blender/bin/python --validator /tmp/gltf
"""

import json
import subprocess
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from kinectviz import Joint
from tests.analysis.poses import pose, save, sets_of
from tests.recording.takes import cli

HERE = Path(__file__).parent
TIME = np.arange(60) / 30
LOST = range(20, 23)
VALIDATE = """
require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
  .then((report) => console.log(JSON.stringify(report.issues)));
"""


def angles_at(time):
    return {"hip_flexion_right": 30 + 25 * np.sin(3 * time), "knee_flexion_right": 50 + 40 * np.sin(2 * time)}


def acting(time):
    return pose(200, (0.3 * time, 0, 3), elbow_flexion_left=109, arm_twist_left=20 * time, **angles_at(time))


def exported(take, name, *flags):
    assert cli("export", take, "-o", take.with_name(name), *flags) == 0
    return take.with_name(name)


def answer(python, script, path):
    subprocess.run([python, HERE / script, path], check=True, capture_output=True, cwd=path.parent)
    return json.loads(path.with_name("answer.json").read_text())


def expect(what, errors, limit):
    worst = np.max(np.abs(errors))
    print(f"{what}: off by at most {worst:.2g}")
    assert worst < limit


def check_opensim(python, take, truth):
    read = answer(python, "in_opensim.py", exported(take, "a.trc"))
    assert (read["units"], read["names"]) == ("mm", [joint.name.lower() for joint in Joint])
    assert np.isnan(np.array(read["meters"])[LOST]).all()
    expect("OpenSim, TRC, meters", np.delete(read["meters"] - truth, LOST, axis=0), 1e-5)
    read = answer(python, "in_opensim.py", exported(take, "b.trc", "--space", "opensim", "--fill-gaps", 1))
    wanted = angles_at(TIME) | dict.fromkeys(("pelvis_x", "pelvis_y", "pelvis_z"), 0)
    errors = [np.delete(np.subtract(read["degrees"][name], degrees), LOST) for name, degrees in wanted.items()]
    expect("OpenSim's inverse kinematics, degrees", errors, 0.1)


def check_blender(python, take, truth):
    for name in ("a.bvh", "b.glb"):
        read = answer(python, "in_blender.py", exported(take, name))
        x, y, z = np.array([read[joint.name.lower()] for joint in Joint]).T
        expect(
            f"Blender, {name}, meters with Z up", np.delete(np.stack([x, z, -y], -1) - truth, LOST, axis=0), 1e-3
        )


def check_validator(folder, take, _):
    command = ["node", "-e", VALIDATE, exported(take, "a.glb")]
    issues = json.loads(subprocess.run(command, check=True, capture_output=True, cwd=folder).stdout)
    print(f"glTF validator: {issues['numErrors']} errors, {issues['numWarnings']} warnings", *issues["messages"])
    assert issues["numErrors"] == issues["numWarnings"] == 0


def main():
    parser = ArgumentParser(description=__doc__)
    checks = {"opensim": check_opensim, "blender": check_blender, "validator": check_validator}
    for name in checks:
        parser.add_argument(f"--{name}")
    given = {name: where for name, where in vars(parser.parse_args()).items() if where}
    if not given:
        parser.error("name at least one program")
    with tempfile.TemporaryDirectory() as folder:
        sets = sets_of(acting, [number for number in range(len(TIME)) if number not in LOST])
        take = save(Path(folder, "a.mcap"), sets, {"participant": "é"}, [("go", 0.5)])
        for name, where in given.items():
            checks[name](where, take, np.array(list(map(acting, TIME))))


if __name__ == "__main__":
    main()
