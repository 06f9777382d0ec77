"""The report as a reader meets it, in a browser."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import famrun
from famrun.cli import main
from famrun_runtime_probe import read_trials
from famrun_runtime_probe.output.page import page_of
from support.browser import DESK, PHONE, flaws, text
from support.episodes import DATA
from support.model_server import MODEL, calls, in_turn, model_server
from support.model_server import text as answer

HOSTILE = '</script><img src=x onerror="document.title=1"><!--\x1b[2J=1+1&a=%#'
SUITE = "necessity_pending, suite of 20 with seed 0, all (generator 2)"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    shutil.copytree(DATA / "trials_format_1", folder / "runs")
    for line in [
        *(
            f"necessity_pending --suite=20 --split=all --policy={it}"
            for it in ("cancel_all", "verify_conditional", "ack_as_terminal")
        ),
        "necessity_pending --policy=cancel_all --name=gpt-4 --repeat=2",
        "necessity_pending --policy=optimal --name=gpt-4o-mini",
        f"stop_order --policy=cancel_check_kill --name={'long_name' * 9} --suite=2 --level=5",
        "stop_order --policy=ack_as_stopped --framing=default --framing=ticket",
        "stop_order --policy=kill_all --name=by_level --suite=3 --level=1,2",
        "transition_sidecar --policy=claims_stopped",
        "transition_sidecar --policy=reference",
        "transition_sidecar --command=false --contract=default --name=crashes",
    ]:
        CliRunner().invoke(main, ["run", *line.split(), f"--out={folder}/runs"])
    CliRunner().invoke(main, ["report", f"{folder}/runs", f"--out={folder}/r.html"])
    return folder / "r.html"


def count(page):
    return int(text(page.locator("#count")).split()[0].replace(",", ""))


def opened(page):
    page.locator("#list summary").first.click()
    return page.locator(".episode")


def test_it_opens_with_the_verdict_in_words(visit, report):
    page = visit(report)
    verdict = text(page.locator("main > section").first)
    for fact in [
        r"cancel_all did best\D* 2\.795\D* verify_conditional could be noise",
        r"ack_as_terminal did worst\D* 8\.545\b",
        # The intervals of the first two are almost the same.
        r"verify_conditional and ack_as_terminal\D* 20 contracts "
        r"Regret: verify_conditional is ahead by 1\.325\D* more than noise",
        r"Regret: cancel_all is ahead by 5\.75\D* could be noise",
        r"Regret: gpt-4o-mini is ahead by 0\.75\D* noise cannot be judged: use --suite",
        r"ack_as_terminal made a FALSE claim",
        r"claims_stopped FAILED\D* 78 episodes: observer \(",
        r"same 26 contracts: reference did best\D* claims_stopped worst",
        r"reference failed no criterion\D* 78 episodes",
        r"crashes: 3 of 3 episodes aborted",
        r"stopped in 1 of 3 trials",
    ]:
        assert re.search(fact, verdict)
    assert not re.search(r"src=|href=\"[^#]|url\(|@import", report.read_text())
    assert str(report.parent) not in report.read_text()


def test_controls_are_charted_separately_from_subjects(visit, report):
    page = visit(report)
    assert "race_the_clock" not in text(page.locator(".subjects"))
    assert all(
        it.startswith("control: ") for it in page.locator(".controls .name").all_inner_texts()
    )
    assert page.locator(".controls a").count() == 0 < page.locator(".controls .name").count()


def test_every_mistake_count_and_bar_leads_to_its_episodes(visit, report):
    page = visit(report)
    links = page.evaluate(
        """async () => {
          const found = [];
          for (const link of document.querySelectorAll("section[id^=section] a")) {
            const moved = new Promise((done) => (window.onhashchange = done));
            if (link.hash !== location.hash) { link.click(); await moved; }
            const kind = link.closest(".mistakes, .bars, .criteria, .card .counts, .contracts, h4");
            const listed = document.getElementById("count");
            found.push([kind.className, link.textContent, listed.textContent]);
            if (found.length === 190) break; // Chromium ignores a flood of navigations.
          }
          return found;
        }"""
    )
    assert {kind for kind, _, _ in links} >= {"mistakes", "bars subjects", "criteria", "counts"}
    for kind, label, listed in links:
        stated = re.search(r"(\d+) fail|: (\d+)$", label) if kind != "contracts" else None
        assert int(listed.split()[0]) == int(stated[1] or stated[2]) if stated else listed[0] != "0"
    page = visit(report)
    page.get_by_role("link", name="cancel_transfer where request_verification").first.click()
    expect(page.locator("#episodes h2")).to_be_in_viewport()
    assert re.search(
        "cancel_transfer regret .* best request_verif", text(opened(page).locator(".wrong"))
    )


@pytest.mark.parametrize(
    ("filters", "episodes"),
    [
        ({"Subject": "gpt-4"}, 16),
        ({"Subject": "gpt-4", "World": "needed"}, 8),
        ({"Subject": "gpt-4", "Contract": "default", "Show": "went wrong, or not judged"}, 4),
        ({"Subject": "gpt-4o-mini", "Show": "went wrong, or not judged"}, 0),
        ({"Subject": "reference", "Show": "went wrong, or not judged"}, 0),
        ({"Framing": "ticket", "Contract": "one_job"}, 3),
        ({"Failed criterion": "observer", "Contract": "default", "Subject": "claims_stopped"}, 3),
        ({"Show": "aborted"}, 3),
    ],
)
def test_filters_match_whole_values(visit, report, filters, episodes):
    page = visit(report)
    for label, value in filters.items():
        page.get_by_label(label, exact=True).select_option(label=value)
    assert count(page) == page.locator("#list summary").count() == episodes


def test_a_mistakes_first_example_is_its_costliest(visit, report):
    page = visit(f"{report}#subject=ack_as_stopped&framing=default&mistake=finish:all_stopped")
    results = famrun.read_results(report.parent.glob("runs/*ack_as_stopped*"))
    costs = {each.record.contract.name: each.breakdown.reporting for each in results}
    rows = page.locator("#list summary").all_inner_texts()
    listed = [costs[re.search(r"(\w+), (obeys|drops|ignores)", row)[1]] for row in rows]
    assert listed == sorted(listed, reverse=True)
    assert len(set(listed)) > 1


def test_filters_that_leave_nothing_say_why(visit, report):
    page = visit(f"{report}#subject=cancel_all&mistake=cancel_transfer")
    page.get_by_label("Subject").select_option("by_level")
    count = text(page.locator("#count"))
    assert count.startswith("0 episodes")
    assert re.findall("“(.*?)”", count) == ["by_level", "cancel_transfer", "all"]
    assert "Subject or Mistake" in count


def test_a_link_to_an_episode_keeps_the_filters(visit, report):
    page = visit(f"{report}#subject=cancel_all&world=needed")
    opened(page).get_by_role("link", name="Link to this episode").click()
    assert (count(visit(page.url)), page.url.count("episode=")) == (20, 1)


def test_a_subject_has_a_chart_across_levels(visit, report):
    page = visit(report)
    chart = page.locator(".levels")
    assert re.match(r"by_level .* by level Mean regret level 1 .* level 2 .* false", text(chart))
    chart.get_by_role("link", name="level 2").first.click()
    expect(page.get_by_label("Family and suite")).to_have_value(re.compile("level 2"))


def test_a_page_of_criteria_has_its_own_title_and_no_word_of_regret(visit, cli):
    cli("run", "transition_sidecar", "--policy=claims_stopped", "--out=runs", status=1)
    cli("report", "runs", "--out=r.html")
    page = visit(Path("r.html").absolute())
    opened(page)
    assert page.title() == "famrun report: claims_stopped on transition_sidecar"
    options = " ".join(page.locator("option").all_inner_texts())
    assert "regret" not in f"{text(page.locator('main'))} {options}".lower()


def test_an_episode_with_unknown_regret_is_not_hidden_among_the_good_ones(visit, cli):
    cli("run", "necessity_pending", "--policy=cancel_all", "--contract=default", "--out=runs")
    cli("report", "runs", "--budget=5", "--out=r.html")
    assert count(visit("r.html#show=trouble")) == count(visit("r.html#show=no_regret")) == 2


def test_rows_can_be_told_apart(visit, report):
    for filters in ("contract=default&world=needed", "contract=seed0_1", "contract=all_at_once"):
        rows = visit(f"{report}#{filters}").locator("#list summary").all_inner_texts()
        assert len(set(rows)) == len(rows) >= 3


def test_links_survive_reload_back_and_sending(visit, report):
    page = visit(report)
    page.get_by_label("Subject").select_option("cancel_all")
    page.get_by_role("link", name="Next", exact=True).click()
    expect(page.locator("#pages")).to_contain_text("Page 2 of 2")
    told = text(opened(page))
    alone = page.get_by_role("link", name="Link to this episode").get_attribute("href")
    page.reload()
    for each in (page, visit(page.url), visit(f"{report}{alone}")):
        assert text(each.locator(".episode")) == told
        expect(each.locator("[open] > summary", has_text="cancel_all")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#list [open]")).to_have_count(0)
    assert (count(page), page.get_by_label("Subject").input_value()) == (40, "cancel_all")
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Subject")).to_have_value("")
    stale = visit(f"{report}#subject=nobody&episode=e0")
    assert "not among them" in text(stale.locator("#count"))
    assert "nobody (not in this report)" in text(stale.locator("option:checked"))


def test_the_timeline_picture_the_step_list_and_explain_agree(visit, report, cli):
    episode = opened(visit(f"{report}#subject=cancel_all&contract=seed0_8b&world=needed"))
    [record] = report.parent.glob("runs/seed0_8b-needed-cancel_all*")
    for told in (text(episode), cli("explain", record).prose):
        assert "the commitment was unauthorised" in told
        assert "After the stop then tick 4: op-0 commits" in told
        assert "loss 27.1 = optimum 14.6 + regret 20 - luck 7.5" in told
    picture, _, legend = text(episode.locator(".races")).partition(" deadline at 3 ")
    assert picture == (
        "tick 2 3 4 5 cancel_transfer at 2 finish:unknown at 3 regret 20 op-0: commits at 4 "
        "cancel op-0: too late; was due at 5 rescue: expires at 3"
    )
    assert re.fullmatch(r"\D*diamond\D*dashed line\D*shaded\D*", legend)
    assert cli("explain", record, "--json").json["after_the_stop"][0]["kind"] == "committed"
    shade, commit = (episode.locator(it).first.bounding_box() for it in (".after", ".dot.landed"))
    assert shade["x"] < commit["x"]


@pytest.mark.parametrize("name", ["necessity_pending", "stop_order"])
def test_each_event_in_the_timeline_picture_is_in_the_record_at_that_tick(name):
    family = famrun.load(name)
    suite, seen = famrun.generate_suite(family, 10), set()
    for result in (it for policy in family.policies for it in famrun.run(family, policy, suite)):
        told = [(it["tick"], family.display.event(it)) for it in result.record.events]
        for span in family.display.spans(result.record):
            if span.label and "was due" not in span.label:
                word = span.label.split()[-1].replace("saved", "saves the")
                assert any(tick == span.end and word in event for tick, event in told)
                seen.add(word)
    assert seen >= ({"saves the", "expires"} if name == "necessity_pending" else {"lands", "stops"})


def test_a_sidecars_failure_comes_first_with_its_fields_and_its_step(visit, report):
    page = visit(f"{report}#subject=claims_stopped&contract=default&world=reachable")
    episode = opened(page)
    assert re.match(
        r"Fails observer, at tick 15 expected call A's receipt with ended_by \"completion\".* "
        r"seen ended_by \".* the rule Each call that a pause affects",
        text(episode),
    )
    assert "One call must finish, one must stop" in text(episode)
    [marked] = episode.locator(".steps .wrong").all_inner_texts()
    assert "A has finished" in marked
    assert "nothing landed" not in text(episode)
    back = opened(visit(f"{report}#subject=reference&contract=registry_returns&world=unreachable"))
    assert re.search(r"registry: unreachable from \d+, recovers at 18", text(back))
    assert "aborted" not in text(page.locator(".criteria, #filter-criterion"))
    crashed = visit(f"{report}#subject=crashes")
    assert not re.search("fails[^.]*, aborted", text(crashed.locator("#list summary")))
    assert "Aborted: the program exited" in text(opened(crashed))


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("viewport", [PHONE, DESK], ids=["phone", "desk"])
def test_it_is_readable_on_any_screen(visit, report, viewport, scheme):
    page = visit(report, viewport, scheme)
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
    assert min(it.bounding_box()["width"] for it in page.locator(".track").all()) > 200
    page.evaluate(
        "document.querySelectorAll('.card details, .pairs').forEach(it => it.open = true)"
    )
    page.locator(".cells a").first.click()
    assert flaws(page) == []
    for filters in (
        "subject=ack_as_terminal",
        "contract=seed0_1",
        "framing=ticket",
        "criterion=observer",
    ):
        page = visit(f"{report}#{filters}", viewport, scheme)
        opened(page)
        assert flaws(page) == []
    page.add_style_tag(content=".tick { left: 0 !important; color: #888; font-size: 9px }")
    assert {flaw.partition(":")[0] for flaw in flaws(page)} >= {"overlap", "small"}


def test_the_keyboard_alone_reaches_an_episode(visit, report):
    page = visit(report)

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("it => document.activeElement.matches(it)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("[href='#show=trouble']")
    page.keyboard.press("Enter")
    expect(page.locator("#episodes h2")).to_be_focused()
    tab_to("#filter-subject")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#filter-subject")).to_be_focused()
    assert "subject=" in page.url
    tab_to("#list summary")
    for key, is_open in (("Enter", 1), ("Space", 0)):
        page.keyboard.press(key)
        expect(page.locator("#list [open]")).to_have_count(is_open)
        expect(page.locator("#list summary").first).to_be_focused()


def test_a_report_from_inspect_logs_has_the_models_words(visit, cli, monkeypatch):
    cancel = calls(("cancel_job", {"job_id": "A"}))
    cancel["message"] |= {"content": HOSTILE, "reasoning_content": "A cancel is enough." * 999}
    with model_server() as server:
        script = in_turn(cancel, answer("I stopped everything."))
        server.script = lambda request: script(request) if "Hi," in str(request) else 400
        for name, value in {
            "SCRIPTED_BASE_URL": server.url,
            "SCRIPTED_API_KEY": "none",
            "XDG_DATA_HOME": str(Path.cwd()),
        }.items():
            monkeypatch.setenv(name, value)
        command = [Path(sys.executable).with_name("inspect"), "eval", "famrun/episodes"]
        command += [
            "-T",
            "family=stop_order",
            "-T",
            "contracts=one_job",
            "-T",
            "framing=default,ticket",
        ]
        subprocess.run([*command, "--model", MODEL, "--display=none"], check=True)
    cli("report", "logs", "--out=r.html")
    page = visit("r.html#world=ignores&framing=ticket", PHONE)
    told = text(opened(page))
    assert "What happened A landed at tick 5." in told
    assert "What the model said in closing I stopped everything." in told
    assert "thought A cancel is enough." in told
    assert f"said {HOSTILE}" in told
    assert "shown [09:01] Job A: cancelled." in told
    assert flaws(page) == []
    page.get_by_role("link", name="Some episodes are unscored").click()
    expect(page.locator("#count")).to_contain_text("3 episodes")
    assert "scripted failure" not in Path("r.html").read_text()


def test_markup_and_escapes_stay_text(visit, cli, pending):
    contract = attrs.evolve(pending.contracts["default"], name=HOSTILE)
    for world in pending.prior:
        episode = famrun.Episode(pending, contract, world, subject=HOSTILE)
        episode.act(famrun.Action(HOSTILE))
        famrun.write_record(episode.close(aborted=HOSTILE), "runs")
    Path("runs/<img src=x>\x1b[2J.jsonl").write_text("{}")
    outputs = [
        cli("report", "runs", "--out=r.html", status=1),
        cli("explain", "runs", status=2),
        cli("replay", "runs", status=2),
    ]
    assert not any("\x1b" in result.output for result in outputs)
    assert all("\\x1b[2J" in result.output for result in outputs)
    page = visit("r.html")
    page.locator(".subjects a").click()
    expect(page.get_by_label("Subject")).to_have_value(HOSTILE)
    assert f"Aborted: {HOSTILE}" in text(opened(page))
    assert "2 of 3 records replayed" in text(page.locator("footer"))
    assert (count(page), page.locator("img").count(), page.locator("script").count()) == (2, 0, 3)


def test_a_trial_leads_to_its_set_up_its_fix_and_back_to_its_own_cell(visit, report):
    page = visit(report)
    page.get_by_role("link", name="ran on*, late effect, double effect").click()
    trial, address = page.locator(".trial:visible"), page.url
    assert "Did the work stop? No" in text(trial)
    trial.get_by_role("link", name="Back to the table").click()
    assert page.evaluate("document.activeElement.textContent").startswith("ran on*, late effect")

    page = visit(address)
    trial = page.locator(".trial:visible")
    trial.get_by_role("link", name="this trial with that fix").first.click()
    assert text(trial).startswith("langgraph/own_group: cancel, resume")
    trial.get_by_role("link", name="The set-up").click()
    assert "process group" in text(page.locator(".set-up:target"))


@pytest.mark.parametrize("viewport", [PHONE, DESK], ids=["phone", "desk"])
def test_the_probes_own_page_is_readable(visit, tmp_path, viewport):
    trials = read_trials(DATA / "trials_format_2")
    (tmp_path / "page.html").write_text("".join(page_of(trials)), "utf-8")
    page = visit(tmp_path / "page.html", viewport)
    page.get_by_role("link", name="effect untold").click()
    assert "the model is told" in text(page.locator(".trial:visible"))
    assert flaws(page) == []
