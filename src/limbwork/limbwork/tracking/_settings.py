"""The settings of the search for a minimum. None of them changes the objective."""

from typing import NamedTuple


class Search(NamedTuple):
    """How the tracker looks for the best pose.

    Lengths are in model sizes (`Fit.size`), so that the same settings suit a fly and a person.
    A step is in radians or model sizes. Damping is a share of each variable's sensitivity.
    """

    # Newton's method. A last step of length x leaves an error of about x².
    tolerance: float = 1e-6  # the step that ends the descent to a pose that is given out
    trial_tolerance: float = 1e-2  # the same for a pose that is only compared
    start_tolerance: float = 0.1  # the same for a pose that is only a start
    max_iterations: int = 200
    max_step: float = 1.0
    damping_per_slope: float = 0.05  # times the steepest slope, as a step
    damping_growth: float = 4.0  # above 1: the factor after a failed step; a good one undoes it
    min_damping: float = 1e-8
    settled_damping: float = 1e-3  # with more, a short step does not show a minimum
    max_damping: float = 1e12  # with more, the descent gives up
    min_lever: float = 0.01  # model sizes: gives a turn sensitivity with markers on its axis
    max_spring_sensitivity: float = 1e-3  # m²/rad²: stiff springs need no more damping
    max_bound_passes: int = 6  # solves for one step, as more variables reach their bounds
    saddle_nudge: float = 0.05  # the step that leaves a saddle
    max_nudges: int = 4

    # Grades of RMS marker error, in model sizes.
    negligible_error: float = 1e-4  # no better minimum is looked for
    notable_error: float = 0.03  # a smaller rise is never a spike
    poor_error: float = 0.08  # whole-body starts go on, even if they agree
    far_error: float = 0.3  # the body is slid to its markers before the descent

    # Choosing between two minima.
    min_gain: float = 1e-3  # the share of the cost that a change of minimum must save
    same_cost: float = 1e-4  # costs that differ by a smaller share are one minimum
    close_cost: float = 1.4  # a minimum under this multiple of the present cost is a contender
    range_slack: float = 0.15  # radians by which a hinge may leave an unclamped range for free
    range_penalty: float = 3.0  # the share of its cost that each further radian adds

    # Restarts: descents from other poses than the last.
    scratch_starts: int = 12  # of the whole body, when the last pose is no guide
    spike_starts: int = 2  # of the whole body, when its fit spikes
    agreeing_starts: int = 2  # that many close to the best end the whole body's search
    limb_starts: int = 4  # of a limb whose fit is in doubt
    limb_rounds: int = 3  # over all limbs, after each start of the whole body
    limit_margin: float = 0.1  # the share of a range that is near a limit; starts keep out of it
    min_stiffness: float = 0.02  # curvature / sensitivity: softer angles are all as likely to flip

    # Routine restarts of a limb, with the frames from one to the next.
    max_period: int = 8  # it is 1 after a contender, and grows by one in every so many frames
    tip_period: int = 16  # for the short end of a limb, such as a hand
    forked_period: int = 32  # for a limb that branches, such as the upper body
    max_tip_variables: int = 8
    random_every: int = 3  # one in so many is random; the others flip an angle to its far limit

    # Spikes: frames that fit far worse than usual.
    spike_factor: float = 4.0  # the multiple of the usual cost that is a spike
    relief_factor: float = 10.0  # a fall by this factor ends a bad stretch: start from scratch
    usual_rise: float = 0.1  # the share of the way up to the present error, per frame
    usual_fall: float = 0.03  # and of the way down
    large_turn: float = 0.5  # radians in one frame that put a limb's fit in doubt
