"""Meshes: their triangles in metres, and the limits on their size."""

import os
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from gems_control import InputError
from gems_description.meshes import MAX_MESH_BYTES, MAX_TOTAL_BYTES, MeshReader

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 3]])
FILES = {
    "a.obj": "v 0 0 0\nv 1 0 0\nv 0 2 3\nf 1 2 3\n",
    "a.STL": """solid a\nfacet normal 0 0 1\nouter loop
        vertex 0 0 0\nvertex 1 0 0\nvertex 0 2 3\nendloop\nendfacet\nendsolid a\n""",
    "in millimetres.dae": """<?xml version="1.0"?>
        <COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
        <asset><unit name="millimeter" meter="0.001"/><up_axis>Z_UP</up_axis></asset>
        <library_geometries><geometry id="g"><mesh><source id="s">
        <float_array id="f" count="9">0 0 0 1000 0 0 0 2000 3000</float_array>
        <technique_common><accessor source="#f" count="3" stride="3"><param name="X" type="float"/>
        <param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common>
        </source><vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
        <triangles count="1"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles>
        </mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="w">
        <node id="n"><instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#w"/></scene></COLLADA>""",
}


def mesh(path, **attributes):
    return ET.Element("mesh", filename=path.as_uri(), **attributes)


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_scaled_triangle(name, write):
    vertices, triangles = MeshReader().read(mesh(write(FILES[name], name), scale="2 -1 1"))
    assert vertices[triangles] == pytest.approx(np.array([TRIANGLE * (2, -1, 1)]))


def test_what_is_no_mesh_is_refused_with_the_cause(write, tmp_path):
    for element, cause in (
        (mesh(tmp_path / "absent.stl"), "not found.*'packages'"),
        (mesh(write("words", "a.stl")), "not a mesh"),
        (mesh(write(FILES["a.obj"], "a.obj"), scale="1 x"), "three numbers"),
    ):
        with pytest.raises(InputError, match=cause):
            MeshReader().read(element)


def test_one_mesh_and_all_together_are_limited(write):
    path = write("", "large.stl")
    os.truncate(path, MAX_MESH_BYTES)
    reader = MeshReader()
    reader.check_sizes([mesh(path)] * 4)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        reader.check_sizes([mesh(path)] * 5)
    for _ in range(MAX_TOTAL_BYTES // MAX_MESH_BYTES):
        reader.locate(mesh(path))
    with pytest.raises(InputError, match=r"meshes are larger than the limit of 256 MiB"):
        reader.locate(mesh(path))
    os.truncate(path, MAX_MESH_BYTES + 1)
    with pytest.raises(InputError, match=r"large\.stl: larger than the limit of 64 MiB"):
        MeshReader().read(mesh(path))
