"""Every kind of warning, by its code. A released code keeps its name and its meaning."""

from typing import NamedTuple


class Kind(NamedTuple):
    """What a code means, and the setting that mends it. One that is ``expected`` is no doubt."""

    gist: str
    setting: str | None = None
    expected: bool = False


CODES = {
    # Recordings
    "angle-unit": Kind("the unit of the angles is in doubt", "in_degrees"),
    "angles-by-name": Kind("angles were told from lengths by their names", "model"),
    "array-layout": Kind("the layout of a bare array was inferred", "times"),
    "bag-clock": Kind("a bag's messages lack stamps"),
    "bag-frames": Kind("a bag's markers are in several frames"),
    "bag-part": Kind("only a part of a bag was read"),
    "blank-rows": Kind("blank rows were taken for missing frames"),
    "c3d-header": Kind("a C3D file's header and parameters disagree"),
    "gaps-filled": Kind("gaps were filled", "fill_gaps", expected=True),
    "header-count": Kind("the header's counts are wrong"),
    "header-rate": Kind("the header's rate and the times disagree", "rate"),
    "mixed-encoding": Kind("a file mixes UTF-8 and Latin-1"),
    "not-stored": Kind("the output's format can't hold all of the data"),
    "partial-markers": Kind("markers with only some of x, y and z count as hidden"),
    "plate-left-out": Kind("a force plate can't be read"),
    "plate-pressure": Kind("a centre of pressure is off its plate"),
    "rate-given": Kind("the given rate replaces the file's", "rate"),
    "repeated-rows": Kind("repeated rows were left out"),
    "several-subjects": Kind("the file holds several subjects", "subject"),
    "text-columns": Kind("columns of text were left out"),
    "time-unit": Kind("the times may not be seconds", "rate"),
    "units-given": Kind("the given unit replaces the file's", "units", expected=True),
    "zero-markers": Kind("markers at (0, 0, 0) count as hidden", "keep_zeros"),
    # Models and setups
    "axis-still": Kind("an axis names a coordinate but has no function, and stays still"),
    "constraints-ignored": Kind("constraints that would bind the result are not enforced"),
    "lock-ignored": Kind("a coupled coordinate's lock is ignored"),
    "mimic-ignored": Kind("a joint mimics one that it can't follow, and moves freely"),
    "misspelt-key": Kind("what looks like a misspelt key or tag was skipped"),
    "newer-opensim": Kind("the model is from a newer OpenSim"),
    "odd-number": Kind("biorbd reads a number otherwise than it looks"),
    "open-block": Kind("a block of a bioMod is not closed"),
    "open-comment": Kind("a comment is not closed as biorbd needs it"),
    "path-moved": Kind("a path of another machine was found here"),
    "point-mass": Kind("a link with no inertia is a point mass"),
    "repeated-names": Kind("a name is repeated"),
    "setting-ignored": Kind("something in a setup is ignored"),
    "shapes-missing": Kind("some shapes can't be drawn"),
    "skewed-frame": Kind("a frame skews or mirrors"),
    "spline-flattened": Kind("a spline is smoothed until none of its shape is left"),
    "stale-tags": Kind("tags that the file's version does not have are ignored"),
    "unknown-parent": Kind("a segment with an unknown parent hangs from the ground"),
    "unknown-words": Kind("unknown words were skipped"),
    "xacro-argument-unused": Kind("a xacro file has no use for a given argument"),
    # Scaling
    "factors-unused": Kind("scale factors are not used"),
    "marker-names": Kind("OpenSim refuses some markers' names"),
    "markers-deleted": Kind("markers that the static trial lacks were deleted"),
    "markers-not-placed": Kind("hidden markers were not placed"),
    "measurement-skipped": Kind("a measurement lacks markers"),
    "not-scaled": Kind("parts of the model were not scaled"),
    "odd-factors": Kind("scale factors are far from 1"),
    "static-moves": Kind("markers move during the static trial", "time_range"),
    "static-time-range": Kind("other frames of the static trial were used", "time_range"),
    "wrapped-lengths": Kind("wrapped muscles' lengths may differ from OpenSim's"),
    # Fitting
    "base-moves": Kind("a limb's pinned base moves", "free_base"),
    "chain-unit": Kind("a chain's length unit was inferred from its size"),
    "coordinates-held": Kind("coordinates were held for want of a marker"),
    "empty-frames": Kind("frames show no marker", "fill_gaps"),
    "jumps": Kind("angles jump between frames", "steadiness"),
    "markers-missing": Kind("markers are missing"),
    "not-converged": Kind("the fit did not converge"),
    "on-limit": Kind("coordinates sit on a limit", "unclamp"),
    "poor-fit": Kind("the fit is poor"),
    "size": Kind("the markers are not of the model's size", "units"),
    "spikes": Kind("some frames fit far worse than those before"),
    "targets-short": Kind("the targets' file is shorter than the trial", "coordinates"),
    "up-axis": Kind("the up axis seems wrong", "up_axis"),
    # Smoothing and inverse dynamics
    "cannot-stand": Kind("the contacts can't hold the model still"),
    "coordinates-missing": Kind("the motion lacks coordinates"),
    "cutoff-lowered": Kind("the cutoff is not below half the rate", "cutoff"),
    "forces-not-modelled": Kind("forces of the model are not modelled", "exclude"),
    "large-residual": Kind("a study's root residual passes a tenth of body weight"),
    "load-off-body": Kind("a load acts far from its body"),
    "loads-missing": Kind("the loads don't cover the motion", "time_range"),
    "loads-not-found": Kind("no file of ground reactions matches this trial", "ground_reactions"),
    "loads-up-axis": Kind("the loads' up axis seems wrong", "loads_up_axis"),
    "loads-up-axis-detected": Kind("the loads' up axis was detected", "loads_up_axis"),
    "motion-gaps": Kind("the motion has gaps", "fill_gaps"),
    "motion-jumps": Kind("the motion's angles jump", "in_degrees"),
    "no-loads": Kind("no ground reactions are given", "loads", expected=True),
    "rounded-times": Kind("rounded times add noise to the forces", "rate"),
    "uneven-steps": Kind("uneven samples were interpolated for the filter"),
    "unknown-exclusion": Kind("a force to exclude is unknown", "exclude"),
    "up-axis-detected": Kind("the motion's up axis was detected", "up_axis"),
    "window-shortened": Kind("too few frames in a row for the filter's window", "window"),
    # The ankle and the arm
    "no-pose": Kind("motor angles fit no pose"),
    "out-of-reach": Kind("a pose is out of the linkage's reach"),
    "unstable-muscles": Kind("the published force-velocity law is unstable", "force_velocity"),
    "unstable-step": Kind("the arm's time step is too long to be stable", "substeps"),
}
