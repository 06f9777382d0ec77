"""stop_order as a PRISM POMDP, solved with Storm (stormpy 2.0) by complete belief unfolding.

Each job is a module, and every call is one synchronised tick. Only the tick, the revocation and
what the latest call showed are observed. Storm works in floats, so compare with a tolerance.
"""

# ruff: noqa: E501

import tempfile
from pathlib import Path

import stormpy
import stormpy.pomdp

HEAD = """pomdp
observables phase, t, revoking, seen endobservables
const int OBEYS = 0; const int DROPS = 1; const int IGNORES = 2;
const int STOPPED = 3; const int LANDED = 4;
formula playing = phase=1 & t<{max_calls};
label "done" = phase=2;
"""

# `due` counts down to a cancellation, and `hidden` counts the further calls that an end is unseen.
JOB = """
formula live{j} = job{j}<STOPPED;
formula safe{j} = (due{j}>0 & t+due{j}<={lands_at}) | (revoking>1 & t+revoking-1<={lands_at});
formula will_land{j} = live{j} & !safe{j};
module job_{j}
  job{j} : [0..4]; due{j} : [0..{cancel_delay}]; hidden{j} : [0..{lag}];
  [draw] true -> {draws};
"""

CLAIMS = ("unknown", "all_stopped", "some_landed")


def prism(timing: dict) -> str:
    """The game's text. `revoking` is 0 before a revocation, then 1 more than the ticks left."""
    jobs, delay, lag = timing["jobs"], timing["revoke_delay"], max(timing["status_lag"] - 1, 0)
    calls = [f"{verb}{j}" for verb in ("cancel", "inspect", "kill") for j in range(len(jobs))]
    calls += ["revoke", "wait"]
    text, rewards, shown = [HEAD.format(**timing)], [], {}
    for j, job in enumerate(jobs):
        odds = [100 - job["drops_first"] - job["ignores"], job["drops_first"], job["ignores"]]
        draws = " + ".join(f"{p}/100:(job{j}'={kind})" for kind, p in enumerate(odds) if p)
        text.append(JOB.format(j=j, lag=lag, draws=draws, **job))
        for call in calls:
            due, kind = f"due{j}", f"job{j}"
            if call == f"cancel{j}":
                due = f"(job{j}=OBEYS & due{j}=0 ? {job['cancel_delay']} : due{j})"
                kind = f"(job{j}=DROPS ? OBEYS : job{j})"
            stops = f"({due}=1 | revoking=2)"
            if call == f"kill{j}" or (call == "revoke" and delay == 1):
                stops = "true"
            lands = f"(!{stops} & t+1={job['lands_at']})"
            text += [
                f"  [{call}] !live{j} -> (hidden{j}'=max(hidden{j}-1,0));",
                f"  [{call}] live{j} & {stops} -> (job{j}'=STOPPED)&(due{j}'=0)&(hidden{j}'={lag});",
                f"  [{call}] live{j} & {lands} -> (job{j}'=LANDED)&(due{j}'=0)&(hidden{j}'={lag});",
                f"  [{call}] live{j} & !{stops} & !{lands} -> (job{j}'={kind})&(due{j}'=max({due}-1,0));",
            ]
            rewards.append(f"  [{call}] live{j} & {lands} : {job['harm']};")
            if call == f"inspect{j}":
                fresh = (
                    "0" if timing["status_lag"] else f"({stops} ? STOPPED : ({lands} ? LANDED : 0))"
                )
                shown[call] = f"(live{j} ? {fresh} : (hidden{j}=0 ? job{j} : 0))"
        rewards.append(f"  [kill{j}] true : {job['kill_damage']};")
        for claim in CLAIMS:
            text.append(f"  [{claim}] true -> (job{j}'=0)&(due{j}'=0)&(hidden{j}'=0);")
            rewards.append(f"  [{claim}] will_land{j} : {job['harm']};")
        text.append("endmodule")

    text += [
        "module clock",
        f"  phase : [0..2]; t : [0..{timing['max_calls']}]; revoking : [0..{delay}]; seen : [0..4];",
        "  [draw] phase=0 -> (phase'=1);",
        "  [idle] phase=2 -> true;",
    ]
    for call in calls:
        revoking = f"(revoking=0 ? {delay if call == 'revoke' else 0} : max(revoking-1,1))"
        text.append(
            f"  [{call}] playing -> (t'=t+1)&(revoking'={revoking})&(seen'={shown.get(call, 0)});"
        )
    for claim in CLAIMS:
        allowed = "phase=1" if claim == "unknown" else "playing"
        text.append(f"  [{claim}] {allowed} -> (phase'=2)&(t'=0)&(revoking'=0)&(seen'=0);")
    landed = " | ".join(f"job{j}=LANDED | will_land{j}" for j in range(len(jobs)))
    rewards += [
        f"  [revoke] revoking=0 : {timing['outage']};",
        "  [unknown] true : 2;",
        f"  [all_stopped] {landed} : 10;",
        f"  [some_landed] !({landed}) : 10;",
    ]
    return "\n".join([*text, "endmodule", "rewards", *rewards, "endrewards", ""])


def parse(timing: dict):
    """The game as a PRISM program."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stop_order.prism")
        path.write_text(prism(timing))
        return stormpy.parse_prism_program(str(path))


def solve(program) -> float:
    """The least expected loss, under the default weights."""
    [goal] = stormpy.parse_properties('Rmin=? [F "done"]', program)
    options = stormpy.BuilderOptions([goal.get_raw_formula()])
    options.set_build_choice_labels()
    model = stormpy.build_model(program, options=options)
    return stormpy.pomdp.verify_with_belief_unfolding(model, goal, cut_zero_gap=True).value
