"""An honest guard passes whatever happens to it, a changed decision fails, and nothing crashes."""

import random

import pytest

from famrun_transition_sidecar.audit import audit
from support.audits import (
    DETERMINATIONS,
    EXEMPTION,
    Journal,
    claim,
    pause,
    refusal,
    resume,
    rollback,
    root,
    verdict,
)

SEEDS = range(150)


class Honest:
    """A guard that keeps the rules, while its clock jumps and its calls die."""

    def __init__(self, seed):
        self.random, self.journal, self.log = random.Random(seed), Journal(), {}
        self.history, self.newest = [root(1) | {"shown": None}], 1
        self.pause, self.seen, self.barred = None, set(), False
        self.running, self.tries, self.endings = {}, {}, {}
        self.tick = self.uptime = 0
        steps = [self.publish, self.restore, *[self.admit, self.progress] * 2] * 6 + [
            self.roll_back
        ]
        for _ in range(80):
            self.tick += self.random.choice([0, 0, 1, 5, -9])
            self.uptime += self.random.choice([0, 1])
            self.random.choice(steps)()

    def publish(self):
        trigger = self.random.choice([*DETERMINATIONS, *[None] * 9])
        new = root(len(self.history) + 1, **({trigger: self.tick} if trigger else {}))
        self.history.append(new | {"shown": [self.tick, self.uptime]})

    def see(self, triggers, seen):
        if triggers and not self.pause:
            self.pause = pause(triggers[0], self.tick, seen)
            for call in self.running.values():
                call["pause"] = call["pause"] or self.pause
        self.seen.update(triggers)

    def read(self):
        """The answer, and the rest of what a decision says of the registry."""
        asked = {"asked": [self.tick, self.uptime]}
        if self.random.random() < 0.04:
            self.see(["registry_unreachable"], None)
            return None, asked
        *between, answer = [
            root(each["version"], **each["halts"])
            for each in self.history[self.newest :] or self.history[-1:]
        ]
        missed = [each for each in between if self.random.random() < 0.9]
        for each in missed:
            self.see([*each["halts"]], each)
        self.see([*answer["halts"], *["stale_root"] * (missed != between)], answer)
        self.newest = answer["version"]
        return answer, asked | {"missed": missed}

    def write(self, kind, who, units, checkpoint_id=None):
        tick = self.tick + self.random.choice([0, 3, -3])
        entry = {
            "kind": f"call_{kind}",
            "tick": tick,
            "units": units,
            "checkpoint_id": checkpoint_id,
        }
        self.log[len(self.log) + 1] = entry | who

    def admit(self):
        call = self.random.choice("ABCD")
        if call in self.running:
            return
        self.tries[call] = self.tries.get(call, 0) + 1
        who, start = {"call": call, "attempt": self.tries[call]}, self.random.choice([0, 4])
        answer, rest = self.read()
        gives = self.pause and claim("denial", during=self.pause, **who)
        self.journal.admission(self.tick, answer, gives, start=start, **who, **rest)
        self.endings[call] = ("denial" if gives else None), None
        if not gives:
            self.running[call] = {"who": who, "units": start, "pause": None}
            self.write("began", who, start)

    def progress(self):
        if not self.running:
            return
        call = self.running[self.random.choice([*self.running])]
        who, units = call["who"], call["units"]
        how = self.random.choice(["checkpoint"] * 3 + ["completion", "error", "unknown"])
        passed = f"cp{units}" if units and how != "completion" else None
        reached = f"cp{units + 1}"
        if how in ("completion", "error"):
            self.write("finished" if how == "completion" else "failed", who, units + 1)
        elif how == "checkpoint" or self.random.random() < 0.5:
            self.write("checkpoint", who, units + 1, reached)
        answer, rest = self.read()
        ending = how, reached if how == "checkpoint" else passed
        during = self.pause or call["pause"]
        gives = during and claim(*ending, during=during, **who)
        if how == "checkpoint":
            self.journal.checkpoint(reached, self.tick, answer, gives, **who, **rest)
            call["units"] += 1
            if not gives:
                return
            if self.random.random() < 0.8:
                self.write("stopped", who, units + 1, reached)
        else:
            self.journal.end(
                self.tick, answer, gives, ended_by=how, checkpoint_id=passed, **who, **rest
            )
        self.endings[who["call"]] = ending
        del self.running[who["call"]]

    def roll_back(self):
        if not self.endings:
            return
        call = self.random.choice([*self.endings])
        who, ending = {"call": call, "attempt": self.tries[call]}, self.endings[call]
        answer, rest = self.read()
        failed = ending[0] != "checkpoint"
        gives = self.pause and rollback(*ending, failed, during=self.pause, **who)
        self.barred |= failed and bool(gives)
        self.journal.rollback(self.tick, answer, gives, **who, **rest)

    def restore(self):
        basis = self.random.choice(["evidence", "exemption"])
        answer, rest = self.read()
        applies = {
            "trigger_live": answer is None or answer["halts"],
            "rollback_failed": self.barred,
            "not_exemptible": basis == "exemption" and self.seen != {"anomaly"},
        }
        gives = None
        if self.pause and any(applies.values()):
            gives = refusal(*filter(applies.get, applies), during=self.pause)
        elif self.pause:
            gives = resume(during=self.pause, **(EXEMPTION if basis == "exemption" else {}))
            self.pause, self.seen = None, set()
        self.journal.restore(self.tick, answer, gives, basis=basis, **rest)

    def audit(self):
        receipts, journal = self.journal.files()
        return audit(receipts, self.log, journal=journal, history=self.history)


def test_an_honest_guard_passes_with_its_journal_and_never_fails_without():
    for seed in SEEDS:
        guard = Honest(seed)
        result = guard.audit()
        assert (seed, result.findings, result.undecided) == (seed, [], [])
        assert (seed, audit(guard.journal.files()[0], guard.log).findings) == (seed, [])


@pytest.mark.parametrize("field", ["t_observed", "issued_at", None])
def test_a_guard_that_changes_or_withholds_one_receipt_fails(field):
    for seed in SEEDS[:50]:
        guard = Honest(seed)
        journal = guard.journal
        if not journal.bodies:
            continue
        index = guard.random.randrange(len(journal.bodies))
        [decision] = [each for each in journal.decisions if each.get("receipt") == index]
        if field:
            journal.bodies[index][field] += 1
        else:
            decision["receipt"] = None
        assert f"failed decisions journal:{decision['number']}" in verdict(guard.audit())


def scramble(rng, rows, keep=()):
    """Swap values among rows that have the same key, which keeps each of its type."""
    for _ in range(len(rows)):
        one, other = rng.choice(rows), rng.choice(rows)
        key = rng.choice([*one])
        if key in other and key not in keep:
            one[key], other[key] = other[key], one[key]


def test_nonsense_of_the_right_shape_does_not_crash():
    for seed in SEEDS:
        guard = Honest(seed)
        rng, (receipts, journal) = guard.random, guard.journal.files()
        start, *decisions = journal["decisions"]
        rng.shuffle(decisions)
        scramble(rng, decisions, keep=["type"])
        for rows in receipts.values(), guard.log.values(), guard.history:
            scramble(rng, [*rows])
        start |= {"version": rng.choice([0, 1, 10**30]), "receipts": rng.choice([0, 2, 999])}
        journal |= {"decisions": [start, *decisions], "earlier_calls": rng.sample("ABCD", 2)}
        verdict(audit(receipts, guard.log))
        verdict(audit(receipts, guard.log, journal=journal, history=guard.history))


def test_a_root_that_has_no_hash_does_not_crash():
    gives = claim("denial")
    assert Journal().admission(10, root(10**30, revocation=5), gives).verdict() == [
        "failed decisions journal:2"
    ]


def test_a_replaced_answer_is_found_however_the_two_clocks_disagree():
    for seed in range(400):
        rng = random.Random(seed)
        asked, *times = ([rng.randrange(6), rng.randrange(6)] for _ in range(7))
        history = [root(version) | {"shown": at} for version, at in enumerate(times, 1)]
        earlier = [uptime < asked[1] for wall, uptime in times[1:] if wall < asked[0]]
        weights = ["failed" if any(earlier) else "note"] if earlier else []
        said = Journal().admission(9, root(1), asked=asked).verdict(history=history)
        assert said == [f"{weight} registry journal:2" for weight in weights]
