"""Small model files of each format, as text."""

SPLINE = "<SimmSpline><x>-1 -0.4 0.1 0.5 1.1</x><y>0.3 -0.1 0.05 0.4 0.2</y></SimmSpline>"
CURVED = "<PolynomialFunction><coefficients>0.2 -0.3 0.9 0.1</coefficients></PolynomialFunction>"
DIRECTIONS = {"1": "0.1 0.2 1", "2": "1 0 0.3", "3": "0 1 0"}

URDF = """<?xml version="1.0"?>
<robot name="épaule">
  <!-- a two-joint arm -->
  <link name="base"/>
  <link name="upper">
    <visual><geometry><mesh filename="package://absent/upper.stl"/></geometry></visual>
    <inertial>
      <origin xyz="0.5 0 0" rpy="0.1 0.2 0.3"/>
      <mass value="2"/>
      <inertia ixx="0.1" ixy="0.01" ixz="0" iyy="0.2" iyz="0" izz="0.25"/>
    </inertial>
  </link>
  <link name="lower">
    <inertial>
      <mass value="1"/>
      <inertia ixx="0.1" ixy="0" ixz="0" iyy="0.1" iyz="0" izz="0.1"/>
    </inertial>
  </link>
  <joint name="shoulder" type="continuous">
    <parent link="base"/><child link="upper"/><axis xyz="0 1 0"/><dynamics damping="0.5"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/><child link="lower"/><origin xyz="1 0 0"/>
    <limit lower="0.1" upper="2" effort="1" velocity="1"/><dynamics damping="0.25"/>
    <mimic joint="shoulder" multiplier="2" offset="0.1"/>
  </joint>
</robot>
"""

BIOMOD = """version 4
// an arm, à l'épaule
variables
  $length 0.4
endvariables
gravity 0 -9.81 0
segment upper
  RT 0.1 pi/2 0.3 zxy 0 0.2 1
  translations x
  rotations zy
  ranges -1 1  -pi pi  0 2
  jointdampings 0 0.5 0
  mass 2
  com $length/2 0 0
  inertia 0.1 0.01 0  0.01 0.2 0  0 0 0.25
  meshfile absent.vtp
endsegment
/* the forearm
   has a ball joint */
segment lower
  parent upper
  RTinMatrix 1
  RT 0 -1 0 $length  1 0 0 0  0 0 1 0  0 0 0 1
  rotations q
  mass 1
  inertia_xxyyzz 0.1 0.2 0.25
endsegment
marker tip
  parent lower
  position 0.3 0.1 0.2
  axesToRemove y
endmarker
muscle biceps
  musclegroup flexors
  originposition 0 0 0
endmuscle
"""


def linear(slope, intercept=0):
    return f"<LinearFunction><coefficients>{slope} {intercept}</coefficients></LinearFunction>"


def axis(name, coordinate, function):
    return name, f"<coordinates>{coordinate}</coordinates><function>{function}</function>"


def custom(axes, coordinates):
    """A custom joint from upper to lower, with skew axes."""
    names = [f"{kind}{i}" for kind in ("rotation", "translation") for i in "123"]
    transform = "".join(
        f'<TransformAxis name="{name}"><axis>{DIRECTIONS[name[-1]]}</axis>'
        f"{dict(axes).get(name, '')}</TransformAxis>\n"
        for name in names
    )
    inside = f"<SpatialTransform>{transform}</SpatialTransform>"
    return joint("CustomJoint", "upper", "lower", coordinates, inside)


def body(name):
    return (
        f'<Body name="{name}"><mass>2</mass><mass_center>0.1 -0.2 0.05</mass_center>'
        "<inertia>0.2 0.25 0.3 0.01 0.02 -0.03</inertia></Body>\n"
    )


def joint(kind, parent, child, coordinates, inside=""):
    def frame(name, pose):
        path = "/ground" if name == "ground" else f"/bodyset/{name}"
        return (
            f'<PhysicalOffsetFrame name="{name}_offset"><socket_parent>{path}</socket_parent>'
            f"<translation>{pose}</translation><orientation>{pose}</orientation>"
            "</PhysicalOffsetFrame>\n"
        )

    listed = "".join(f'<Coordinate name="{name}"></Coordinate>' for name in coordinates)
    return (
        f'<{kind} name="{child}_joint_from_{parent}">'
        f"<socket_parent_frame>{parent}_offset</socket_parent_frame>"
        f"<socket_child_frame>{child}_offset</socket_child_frame>\n"
        f"<coordinates>{listed}</coordinates>"
        f"<frames>{frame(parent, '0.1 -0.4 0.3')}{frame(child, '-0.2 0.15 0.5')}</frames>"
        f"{inside}</{kind}>\n"
    )


def coupler(dependent, independent, function, scale=1):
    return (
        f'<CoordinateCouplerConstraint name="{dependent}_follows">'
        f"<coupled_coordinates_function>{function}</coupled_coordinates_function>"
        f"<independent_coordinate_names>{independent}</independent_coordinate_names>"
        f"<dependent_coordinate_name>{dependent}</dependent_coordinate_name>"
        f"<scale_factor>{scale}</scale_factor></CoordinateCouplerConstraint>\n"
    )


def osim(bodies, joints, extra=""):
    return (
        '<?xml version="1.0" encoding="UTF-8" ?>\n'
        '<OpenSimDocument Version="40000"><Model name="arm"><gravity>1 -9 2</gravity>\n'
        f"<BodySet><objects>{bodies}</objects></BodySet>\n"
        f"<JointSet><objects>{joints}</objects></JointSet>\n{extra}</Model></OpenSimDocument>\n"
    )


def osim_arm(elbow=None, extra=""):
    """Two bodies, with a pin at the shoulder and a marker on a body and on an offset frame."""
    frames = {"tip": "/bodyset/lower", "side": "/jointset/upper_joint_from_ground/upper_offset"}
    markers = "".join(
        f'<Marker name="{name}"><socket_parent_frame>{frame}</socket_parent_frame>'
        "<location>0.3 0.1 -0.2</location></Marker>\n"
        for name, frame in frames.items()
    )
    joints = joint("PinJoint", "ground", "upper", ["shoulder"])
    joints += elbow or joint("PinJoint", "upper", "lower", ["elbow"])
    extra = f"<MarkerSet><objects>{markers}</objects></MarkerSet>{extra}"
    return osim(body("upper") + body("lower"), joints, extra)


def old_osim(reverse="false"):
    return f"""<OpenSimDocument Version="30000"><Model name="old"><BodySet><objects>
<Body name="ground"><mass>0</mass><Joint/></Body>
<Body name="rod"><mass>2</mass><mass_center>0.1 0.2 0.3</mass_center>
<inertia_xx>0.21234567</inertia_xx><inertia_yy>0.25</inertia_yy><inertia_zz>0.3</inertia_zz>
<inertia_xy>0.01</inertia_xy><inertia_xz>0.02</inertia_xz><inertia_yz>0.03</inertia_yz>
<Joint><PinJoint name="pin"><parent_body>ground</parent_body>
<location_in_parent>0.12345678 0.2 0.3</location_in_parent>
<orientation_in_parent>1.57079633 0.2 0.3</orientation_in_parent>
<location>0.3 0.1 0</location><orientation>0.5 0.1 -0.2</orientation>
<CoordinateSet><objects><Coordinate name="swing"/></objects></CoordinateSet>
<reverse>{reverse}</reverse></PinJoint></Joint></Body>
</objects></BodySet><MarkerSet><objects>
<Marker name="tip"><body>rod</body><location>1 0 0</location></Marker>
</objects></MarkerSet></Model></OpenSimDocument>
"""


OSIM = osim_arm(
    custom(
        [axis("rotation1", "elbow", linear(1)), axis("translation1", "elbow", SPLINE)], ["elbow"]
    ),
    f"<ConstraintSet><objects>{coupler('elbow', 'shoulder', CURVED)}</objects></ConstraintSet>",
)
ELLIPSOID = "<radii_x_y_z>0.1 0.25 0.18</radii_x_y_z>"
SCAPULA = (
    ELLIPSOID.replace("radii", "thoracic_ellipsoid_radii")
    + "<scapula_winging_axis_origin>0.02 -0.04</scapula_winging_axis_origin>"
    "<scapula_winging_axis_direction>0.25</scapula_winging_axis_direction>"
)
GLIDING = {
    "ellipsoid": joint("EllipsoidJoint", "upper", "lower", "abc", ELLIPSOID),
    "scapula": joint("ScapulothoracicJoint", "upper", "lower", "abcd", SCAPULA),
}
TETHER = (
    '<ConstraintSet><objects><PointConstraint name="tether"><socket_body_1>/ground</socket_body_1>'
    "<socket_body_2>/bodyset/lower</socket_body_2></PointConstraint></objects></ConstraintSet>"
)
DEFAULTS = """<defaults>
<Body name="default"><mass_center>0.3 0 0.1</mass_center><inertia>1 2 2 0 0 0</inertia></Body>
<Coordinate name="default"><range>-3 3</range><default_value>0.2</default_value></Coordinate>
<LinearFunction name="default"><coefficients>0.5 0.1</coefficients></LinearFunction>
<Marker name="default"><location>0.5 0.6 0.7</location></Marker>
</defaults>"""
TURNED_URDF = URDF.replace("<robot", '<robot version="1.1"').replace(
    '<origin xyz="1 0 0"', '<origin xyz="1 0 0" quat_xyzw="1 2 3 4"'
)
ODD_BIOMOD = """version 4.0
variables $rod-mass 2 endvariables
# a rod
segment rod
  parent base
  rotations xy
  ranges -3pi 3pi -inf inf
  mass $rod-mass-1+1E-1
  com 0 0.5 0
endsegment
softcontact ball parent rod type sphere radius 0.05 endsoftcontact
loopconstraint predecessor rod
"""


def gcv(half_order, variance=0):
    return (
        f"<GCVSpline><half_order>{half_order}</half_order><error_variance>{variance}"
        "</error_variance><x>-1 -0.6 -0.2 0.1 0.3 0.5 0.8 1.2</x>"
        "<y>0.5 0.19 0 0.03 0.03 0.16 0.3 0.75</y></GCVSpline>"
    )


def with_stations():
    """An arm whose marker ``tip`` is in a frame that three stations define."""
    places = {"a": "0 0.1 0", "b": "0.3 0.2 0.1", "c": "-0.1 0.4 0.3"}
    stations = "".join(
        f'<Station name="{name}"><socket_parent_frame>/bodyset/lower</socket_parent_frame>'
        f"<location>{place}</location></Station>\n"
        for name, place in places.items()
    )
    frame = "".join(f"<socket_point_{x}>/{x}</socket_point_{x}>" for x in places)
    frame += "<socket_origin_point>/c</socket_origin_point><ab_axis>-z</ab_axis>"
    frame = f'<StationDefinedFrame name="tilted">{frame}</StationDefinedFrame>'
    text = osim_arm(extra=f"<components>{stations}{frame}</components>")
    return text.replace(
        '"tip"><socket_parent_frame>/bodyset/lower', '"tip"><socket_parent_frame>/tilted'
    )


STATIONS = with_stations()
SAMPLES = {
    "arm.urdf": URDF,
    "arm.bioMod": BIOMOD,
    "arm.osim": OSIM,
    "old.osim": old_osim(),
}
RARER_SAMPLES = {
    "turned.urdf": TURNED_URDF,
    "odd.bioMod": ODD_BIOMOD,
    "stations.osim": STATIONS,
    "shoulder.osim": osim_arm(GLIDING["scapula"], TETHER + DEFAULTS).replace('"side"', '"tip"'),
    "smoothed.osim": OSIM.replace(SPLINE, gcv(2, 1e-3)),
}
