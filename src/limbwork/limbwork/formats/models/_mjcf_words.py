"""MJCF's vocabulary. As in MuJoCo an unknown word is refused, for it may change a result."""

from limbwork.errors import unknown_name
from limbwork.formats._xml import Element

ORIENTATIONS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")
_ACTUATORS = (
    "general motor position velocity intvelocity orientation pid damper cylinder muscle adhesion "
    "dcmotor plugin"
)
ACTUATORS = tuple(_ACTUATORS.split())

_IN_BODY = "body frame inertial joint freejoint geom site camera light plugin"
_CHILDREN = {
    "mujoco": "compiler option size statistic visual default extension custom asset worldbody "
    "deformable contact tendon equality actuator sensor keyframe",
    "default": "default mesh texture material joint geom site camera light flex pair equality "
    f"tendon {_ACTUATORS}",
    "worldbody": "body frame geom site camera light plugin",
    "body": _IN_BODY,
    "frame": _IN_BODY,
    "option": "flag",
    "equality": "connect weld joint tendon flex flexvert flexstrain",
    "actuator": _ACTUATORS,
    **dict.fromkeys(("joint", "freejoint", "inertial", "site"), ""),
    "geom": "plugin",
}
_WRITE_OUT = "have MuJoCo write the model out with mj_saveLastXML, and load that"
_SOFT = "a model is made of rigid bodies, so remove it"
_REFUSED = dict.fromkeys(("replicate", "attach", "composite"), _WRITE_OUT) | {"flexcomp": _SOFT}

_POSE = f"pos {' '.join(ORIENTATIONS)}"
_SHAPE = f"name class type size fromto group material mesh rgba user {_POSE}"
_EQUALITY = "name class active solimp solref"
_ATTRIBUTES = {
    "mujoco": "model",
    "compiler": "alignfree angle assetdir autolimits balanceinertia boundinertia boundmass "
    "conflict convexhull coordinate discardvisual eulerseq fitaabb fusestatic inertiafromgeom "
    "inertiagrouprange meshdir passthrough savecanonical savecompiled saveinertial settotalmass "
    "strippath texturedir usethread",
    "default": "class",
    "worldbody": "",
    "body": f"name childclass fuse gravcomp mocap simple sleep user {_POSE}",
    "frame": f"name class childclass {_POSE}",
    "inertial": f"mass diaginertia fullinertia {_POSE}",
    "freejoint": "name align group",
    "joint": "name class type pos axis ref range limited armature damping frictionloss stiffness "
    "springref springdamper springyield actuatorfrclimited actuatorfrcrange actuatorgravcomp group "
    "margin solimpfriction solimplimit solreffriction solreflimit user",
    "site": _SHAPE,
    "geom": f"{_SHAPE} mass density shellinertia hfield fitscale adhesion castshadow conaffinity "
    "condim contype fluidcoef fluidshape friction gap margin priority solimp solmix solref "
    "surfacevel",
    "mesh": "name class file content_type builtin params vertex face normal texcoord facetexcoord "
    "inertia material maxhullvert refpos refquat scale smoothnormal",
    "equality/connect": f"{_EQUALITY} body1 body2 anchor site1 site2",
    "equality/weld": f"{_EQUALITY} body1 body2 anchor site1 site2 relpose torquescale",
    "equality/joint": f"{_EQUALITY} joint1 joint2 polycoef",
    "equality/tendon": f"{_EQUALITY} tendon1 tendon2 polycoef",
    "fixed/joint": "joint coef",
    "spatial/site": "site capstan",
    "spatial/geom": "geom sidesite capstan turns",
}
# Where only a few of many attributes are read, those are checked for misspellings.
_READ = {
    "option": ("gravity",),
    "flag": ("gravity", "equality", "constraint"),
    **dict.fromkeys(("spatial", "fixed"), ("armature",)),
    **dict.fromkeys(ACTUATORS, ("joint", "gear", "armature", "forcerange", "ctrlrange")),
}


def check_place(element: Element, parent: str) -> None:
    """Refuse an element that can't stand in a ``parent``, or that is not supported."""
    if remedy := _REFUSED.get(element.tag):
        raise element.error(f"<{element.tag}> is not supported; {remedy}")
    if parent in _CHILDREN and element.tag not in (valid := _CHILDREN[parent].split()):
        raise element.error(f"in <{parent}>: {unknown_name('tag', element.tag, valid)}")


def check_attributes(element: Element, parent: str = "") -> None:
    """Refuse an attribute that is unknown, in the elements that are read."""
    if read := _READ.get(element.tag):
        for error in element.misspellings(*read, others=("actrange",), tags=False):
            raise error
    if (words := _ATTRIBUTES.get(f"{parent}/{element.tag}", _ATTRIBUTES.get(element.tag))) is None:
        return
    valid = words.split()
    for key in element.attrib:
        if element.tag == "frame" and key in ("scale", "scaling", "massscale"):
            raise element.error(f"a frame's {key} is not supported; {_WRITE_OUT}")
        if key not in valid and not key.startswith("{"):  # such as an editor's xsi:schemaLocation
            raise element.error(f"in <{element.tag}>: {unknown_name('attribute', key, valid)}")
