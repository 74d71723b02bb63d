import numpy as np
import pytest

from fs_pcseg_ros.io.files import read_cloud
from fs_pcseg_ros.io.folders import clouds_under

XYZ, RGB = np.array([[1.5, -2.25, 3.0], [4.0, 5.5, 6.125]]), [[10, 20, 30], [40, 50, 255]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xyz", "1.5 -2.25 3 10 20 30\n4 5.5 6.125 40 50 255\n"),
        ("a.XYZ", "\ufeff  1.5\t-2.25  3e0 10 20 30 \r\n\r\n4 5.5 6.125 40 50 255"),
        ("a.txt", "Scan of room 3, 2 points\r1,5\t-2,25\t3\t10\t20\t30\r4\t5,5\t6,125\t40\t50\t255\r"),
        (
            "a.csv",
            '"X","Y","Z","Red","Green","Blue"\n"1.5","-2.25","3","10","20","30"\n,,,,,\n4, 5.5, 6.125,40,50,255,\n',
        ),
        ("a.csv", "sep=;\nX (m);Y (m);Z (m);R;G;B\n1,5;-2,25;3;10;20;30\n;;;;;\n4;5,5;6,125;40;50;255\n"),
        ("a.csv", ",b,g,r,z,y,x\n0,30,20,10,3,-2.25,1.5\n1,255,50,40,6.125,5.5,4\n"),
        ("a.txt", "//X Y Z R G B\n2\n1.5 -2.25 3 10 20 30\n# a note\n4 5.5 6.125 40 50 255\n"),
        ("a.csv", "name,x,y,z,r,g,b,note\nwall,1.5,-2.25,3,10,20,30,\ndoor,4,5.5,6.125,40,50,255,shut\n"),
        ("a.txt", "x (mm) y (mm) z (mm) r g b\n1500 -2250 3000 10 20 30\n4000 5500 6125 40 50 255\n"),
        ("a.csv", "x,y,z,r,g,b\ncm,cm,m,,,\n150,-225,3,10,20,30\n400,550,6.125,40,50,255\n"),
        ("a.asc", "# Units: cm\n150 -225 300 10 20 30\n400 550 612.5 40 50 255\n"),
        ("a.csv", "Pt,Northing,Easting,Elev.,R,G,B\n7,-2.25,1.5,3,10,20,30\n8,5.5,4,6.125,40,50,255\n"),
        ("a.csv", "r,g,b,Points:0,Points:1,Points:2\n10,20,30,1.5,-2.25,3\n40,50,255,4,5.5,6.125\n"),
        ("a.csv", "vel.x,posX,posY,posZ,r,g,b\n9,1.5,-2.25,3,10,20,30\n9,4,5.5,6.125,40,50,255\n"),
        ("a.csv", 'x,y,z,r,g,b\n"1,5","-2,25",3,10,20,30\nx,y,z,r,g,b\n4,"5,5","6,125",40,50,255\n'),
        ("a.tsv", "a note\tx\ty\tz\tr\tg\tb\n\t1.5\t-2.25\t3\t10\t20\t30\nb, c\t4\t5.5\t6.125\t40\t50\t255\n"),
        ("a.txt", "x y z rgb\n1.5 -2.25 3 660510\n4 5.5 6.125 2634495\n"),
        ("a.csv", "id,x,y,z,r,g,b\n1,1.5,-2.25,3,10,20,30\n2,4,5.5,6.125,40,50,255\nTotal,5.5,3,9,50,70,285\n"),
        ("a.csv", 'note,x,y,z,r,g,b\n"two\nlines",1.5,-2.25,3,10,20,30\n,4,5.5,6.125,40,50,255\n'),
        ("a.csv", "x_mm;y_mm;z_mm;r;g;b\n1.500,0;-2 250;3'000;10;20;30\n4000;5500;6125;40;50;255\n"),
        ("a.txt", "Origin 0 0 0\nColumns: X(East) Y Z R[0-255] G B\n1.5 -2.25 3 10 20 30\n4 5.5 6.125 40 50 255\n"),
        ("a.xyz", "Survey by my company on a day in May\n1.5 -2.25 3 10 20 30\n4 5.5 6.125 40 50 255\n"),
        ("a.pts", "1\n1.5 -2.25 3 -900 10 20 30\n1\n4 5.5 6.125 17 40 50 255\n"),
        ("a.pts", "2\n1.5 -2.25 3 -900 10 20 30\n4 5.5 6.125 17 40 50 255\n"),
    ],
)
def test_text_reads_alike_however_it_was_saved(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    cloud = read_cloud(tmp_path / name).cloud
    assert np.allclose(cloud.xyz, XYZ, rtol=1e-12) and cloud.rgb.tolist() == RGB


def test_normals_are_not_taken_for_colours(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3 0 0 1\n4 5 6 0 -0.6 0.8\n")
    assert read_cloud(tmp_path / "a.xyz").cloud.rgb is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("just some notes\n", "no line holds"),
        ("1 2 3 4 5 6 7\n", "7 columns can mean several things"),
        ("1 2 3\n4 5\n", "number of columns"),
        ("x,y,z\n1,2,3\n4,,6\n", "line 3 has no value for y"),
        ("x,y,z,label\n1,2,3\n", "heading"),
        ("1,2,,4\n1,2,3,4\n", "column 3"),
        ("x y z\n1 2 three\n4 5 6\n", "three"),
        ("x,y,z\n1,2,3\n#VALUE!,5,6\n", "#VALUE!"),
        ("x (ch),y (ch),z (ch)\n1,2,3\n", "unknown unit 'ch'; --unit"),
        ("time,a,b,c\n1,2,3,4\n", "which columns are the coordinates"),
        ("t vx vy vz\n1 2 3 4\n", "which columns are the coordinates"),
        ("Punkt Nr\tRechts\tHoch\tHöhe\n7\t2\t3\t4\n", "which columns are the coordinates"),
        ("id,x,y\n1,2,3\n", "which columns are the coordinates"),
        ("name,x,y,z\npole,1,,3\nwall,4,5,6\n", "line 2 has no value for y"),
        ('x,y,z,note\n1,2,3,"bent\n4,5,6,fine\n', "a quote in note is not closed"),
        ("x,y,z,x\n1,2,3,4\n", "several columns for x"),
        ("1 .5 .5 .5\n2 .6 .5 .5\n3 .7 .5 .5\n", "4 columns can mean several things"),
        ('x,y,z\n1.5,2.5,"1,000"\n', "thousands separator"),
    ],
)
def test_text_that_is_ambiguous_or_broken_is_refused(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_cloud(tmp_path / "a.csv")


@pytest.mark.parametrize(("last", "value"), [("7", 7), ("0.5", 0.5), (str(2**60 + 1), 2**60 + 1), ("odd", "odd")])
def test_a_long_table_keeps_every_row_whatever_its_last_one_holds(last, value, tmp_path):
    rows = "x,y,z,tag\n" + "".join(f"{number},0.5,1,{number}\n" for number in range(20_000))
    (tmp_path / "a.csv").write_text(f"{rows}20000,0.5,1,{last}\n")
    fields = read_cloud(tmp_path / "a.csv").fields
    assert fields["x"].tolist() == list(range(20_001))
    assert fields["tag"].tolist()[-1] == value and int(fields["tag"][10_000]) == 10_000
    (tmp_path / "a.csv").write_text(f"{rows}1,two,3,4\n")
    with pytest.raises(ValueError, match="line 20002 has 'two'"):
        read_cloud(tmp_path / "a.csv")


def test_longitudes_and_latitudes_become_metres(tmp_path):
    (tmp_path / "a.csv").write_text("lat,lon,alt\n60,10,5\n60.001,10.001,7\n")
    cloud = read_cloud(tmp_path / "a.csv").cloud
    np.testing.assert_allclose(cloud.xyz[1] - cloud.xyz[0], (55.8, 111.41, 2), atol=0.01)
    assert cloud.pose[2, 2] == 1


def test_five_floats_a_point_are_nuscenes_even_where_four_would_divide_the_size(tmp_path):
    sweep = np.column_stack([np.random.default_rng(0).random((8, 4)), np.arange(8)]).astype("<f4")
    sweep.tofile(tmp_path / "sweep.bin")
    assert np.array_equal(read_cloud(tmp_path / "sweep.bin").cloud.xyz, sweep[:, :3])


def test_kitti_with_its_labels_and_without_its_notes(tmp_path):
    for folder in ("velodyne", "labels"):
        (tmp_path / folder).mkdir()
    for name in ("10", "9"):
        np.column_stack([XYZ, (0.5, 0.25)]).astype("<f4").tofile(tmp_path / f"velodyne/{name}.bin")
    np.array([40, 7 << 16 | 10], "<u4").tofile(tmp_path / "labels/9.label")
    (tmp_path / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n")
    first, second = clouds_under(tmp_path)
    file = read_cloud(first)
    assert (first.name, second.name) == ("9.bin", "10.bin")
    assert (file.cloud.xyz == XYZ).all() and file.labels().tolist() == [40, 10] and file.fields["instance"][1] == 7
    np.random.default_rng(0).normal(size=(40, 5)).astype("<f4").tofile(second)
    with pytest.raises(ValueError, match="not KITTI's"):
        read_cloud(second)


def test_an_empty_column_that_is_needed_is_named(tmp_path):
    (tmp_path / "cloud.csv").write_text("x,y,z,r,g,b\n1,2,3,4,5,\n2,3,4,5,6,\n")
    with pytest.raises(ValueError, match="no value for b"):
        read_cloud(tmp_path / "cloud.csv")
