"""Reads a TRC file, and fits a pelvis and a right leg to it. The model has OpenSim's axes: X forward, Y up."""

import json
import sys
from math import degrees
from pathlib import Path

import opensim
from opensim import Vec3

path = sys.argv[1]
table = opensim.TimeSeriesTableVec3(path)
flat = table.flatten()
answer = {
    "units": table.getTableMetaDataAsString("Units"),
    "names": list(table.getColumnLabels()),
    "meters": (flat.getMatrix().to_numpy().reshape(table.getNumRows(), -1, 3) / 1000).tolist(),
}

model, nowhere = opensim.Model(), Vec3(0)
pelvis, thigh, shin = (opensim.Body(name, 1, nowhere, opensim.Inertia(1)) for name in ("pelvis", "thigh", "shin"))
free = opensim.FreeJoint("free", model.getGround(), pelvis)
hip = opensim.PinJoint("hip", pelvis, Vec3(0, 0, 0.09), nowhere, thigh, nowhere, nowhere)
knee = opensim.PinJoint("knee", thigh, Vec3(0, -0.43, 0), nowhere, shin, nowhere, nowhere)
for body, joint in ((pelvis, free), (thigh, hip), (shin, knee)):
    model.addBody(body)
    model.addJoint(joint)
for name, body, place in (
    ("spine_mid", pelvis, (0, 0.25, 0)),
    ("hip_left", pelvis, (0, 0, -0.09)),
    ("hip_right", pelvis, (0, 0, 0.09)),
    ("knee_right", thigh, (0, -0.43, 0)),
    ("ankle_right", shin, (0, -0.44, 0)),
):
    model.addMarker(opensim.Marker(name, body, Vec3(*place)))
coordinates = {f"pelvis_{axis}": (free.upd_coordinates(number), 1) for number, axis in enumerate("xyz")}
coordinates |= {"hip_flexion_right": (hip.updCoordinate(), 1), "knee_flexion_right": (knee.updCoordinate(), -1)}
for name, (coordinate, _) in coordinates.items():
    coordinate.setName(name)
model.initSystem()

if "NaN" not in Path(path).read_text():
    tool = opensim.InverseKinematicsTool()
    tool.setModel(model)
    tool.setMarkerDataFileName(path)
    tool.setOutputMotionFileName("fit.mot")
    tool.run()
    fit = opensim.TimeSeriesTable("fit.mot")
    scale = 1 if fit.getTableMetaDataAsString("inDegrees") == "yes" else degrees(1)
    answer["degrees"] = {
        name: (fit.getDependentColumn(name).to_numpy() * sign * scale).tolist()
        for name, (_, sign) in coordinates.items()
    }
Path("answer.json").write_text(json.dumps(answer))
