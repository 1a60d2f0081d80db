"""`hmm` as users run it: the lecture's figures, hard inputs, and files as people save them."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from expertshell.toolkits.hmm import fitting
from tests.helpers import shell

HOURS = "quiet quiet explosion explosion quiet quiet quiet quiet"
EVEN = "start: [0.5, 0.5]\ntransitions: [[0.5, 0.5], [0.5, 0.5]]\n"
NORMAL = EVEN + "emissions: [{mean: 0, sd: 1}, {mean: 1, sd: 1}]"
STUCK = "start: [1, 0]\ntransitions: [[1, 0], [0, 1]]\nemissions: [[1, 0], [0, 1]]"
TWO_CHANNELS = (
    EVEN
    + """channels:
  - {column: sky, emissions: [{clear: 0.8, grey: 0.2}, {grey: 1}]}
  - columns: [wind, heat]
    emissions: [{mean: [0, 0], sd: [1, 2]}, {mean: [1, 1], covariance: [[2, 1], [1, 2]]}]
"""
)


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def hmm(command):
    return shell(f"hmm {command} --json").json


def loaded(name):
    return yaml.safe_load(Path(name).read_text(encoding="utf-8"))


def test_arturs_figures():
    assert [step["fun"] for step in hmm("filter artur quiet quiet")["steps"]] == pytest.approx(
        [0.387097, 0.418163], abs=1e-6
    )
    assert hmm("predict artur quiet quiet")["distribution"]["fun"] == pytest.approx(0.550898, abs=1e-6)
    assert hmm("predict artur quiet quiet --ahead 1e9")["distribution"]["fun"] == pytest.approx(0.75)
    assert hmm(f"score artur {HOURS}")["log_likelihood"] == pytest.approx(-4.551655, abs=1e-6)
    best = hmm(f"decode artur {HOURS}")
    assert (best["path"], best["log_probability"]) == (["fun"] * 8, pytest.approx(-6.328206, abs=1e-6))
    assert hmm(f"smooth artur {HOURS}")["steps"][0]["fun"] == pytest.approx(0.456778, abs=1e-6)


def test_long_and_far_observations_do_not_underflow():
    written("m.yaml", "start: [.5, .5]\ntransitions: [[.7, .3], [.1, .9]]\nemissions: [[.95, .05], [.6, .4]]")
    assert hmm(f"score m.yaml {'0 1 ' * 1000}")["log_likelihood"] == pytest.approx(-1558.536439, abs=1e-6)
    assert hmm(f"decode m.yaml {'0 1 ' * 1000}")["log_probability"] == pytest.approx(-1638.425174, abs=1e-6)
    written("n.yaml", NORMAL)
    assert hmm("score n.yaml 0 50")["log_likelihood"] == pytest.approx(-1203.250094, abs=1e-6)
    assert hmm("score n.yaml 0 ? 1")["log_likelihood"] == pytest.approx(-2.276017, abs=1e-6)
    assert hmm("score n.yaml -0.5 1,5")["log_likelihood"] == hmm("score n.yaml '1.5, -1/2'")["log_likelihood"]


@pytest.mark.parametrize(
    ("model", "command", "message"),
    [
        (STUCK, "decode m.yaml 0 1", "impossible at step 2"),
        (STUCK, "score m.yaml --file two.txt", "two.txt:3: sequence 2 is impossible at step 2"),
        (STUCK, "fit --init m.yaml --file two.txt", "sequence 2 is impossible"),
        (STUCK, "filter m.yaml 0 0 7", "step 3: the model has no symbol `7`"),
        (STUCK, "fit --init m.yaml --file two.txt -o m.yaml", "would replace an input"),
        (STUCK, "score m.yaml 0 --ahed 1", "no option `--ahed`"),
        (STUCK, "classify m.yaml two.txt", "holds no classifier"),
        (NORMAL, "score m.yaml 0 x", "step 2: `x` is not a number"),
        (NORMAL, "score m.yaml 1,5", "could be one number or two"),
        (NORMAL, "score m.yaml 1 1e200", "step 2: this number is too large"),
        (
            NORMAL.replace("sd: 1}]", "sd: 0}]"),
            "score m.yaml 0",
            "m.yaml:3:45: error: the sd must be above 0",
        ),
        (NORMAL.replace("sd", "std"), "score m.yaml 0", "did you mean `sd`"),
        (EVEN, "score m.yaml 0", "no `emissions`"),
        (EVEN + "emissions: [{a: 0.5}, {a: 1}]", "score m.yaml a", "adds up to 0.5"),
        (TWO_CHANNELS.replace("[[2, 1], [1, 2]]", "[[1, 2], [2, 1]]"), "score m.yaml ?", "positive definite"),
        (TWO_CHANNELS, "score m.yaml clear,1", "one value for each of sky, wind and heat"),
    ],
)
def test_faults_are_named(model, command, message):
    written("m.yaml", model), written("two.txt", "0 0\n\n0 1\n")
    run = shell(f"hmm {command}")
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "# hours\r\nquiet explosion\r\n\r\nQuiet ? quiet"),
        ("a.csv", "quiet,explosion,\nquiet, NA, quiet\n"),
        ("a.csv", "sequence,sound\na,quiet\nb,quiet\na,explosion\nb,\nb,quiet\n"),
        (
            "a.csv",
            "Hours;;\n\nSequence;Step;Sound\n1;1;QUIET\n1;2;explosion\n;;\n2;1;quiet\n2;2;?\n2;3;quiet\n",
        ),
    ],
)
def test_sequences_in_any_form(name, text):
    expected = [hmm(f"score artur {each}")["log_likelihood"] for each in ("quiet explosion", "quiet ? quiet")]
    found = hmm(f"score artur --file {written(name, text)}")
    assert [each["log_likelihood"] for each in found["sequences"]] == pytest.approx(expected)


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "sound\n"), ("a.csv", "")])
def test_a_single_column_is_one_sequence(name, header):
    written(name, header + HOURS.replace(" ", "\n"))
    assert hmm(f"score artur {name}")["log_likelihood"] == pytest.approx(-4.551655, abs=1e-6)


def test_several_channels_typed_or_tabled():
    written("m.yaml", TWO_CHANNELS), written("a.csv", "Heat;sky;wind\n0;clear;0\n;grey;1,0\n")
    first = 0.5 * 0.8 / (2 * np.pi * 2)
    second = 0.5 * 0.2 * np.exp(-0.5) / np.sqrt(2 * np.pi) + 0.5 / np.sqrt(4 * np.pi)
    for data in ("clear,0,0 grey,1,?", "--file a.csv"):
        assert hmm(f"score m.yaml {data}")["log_likelihood"] == pytest.approx(np.log(first * second))


def test_a_state_without_data_keeps_its_row():
    written("m.yaml", EVEN.replace("start: [0.5, 0.5]", "start: [1, 0]") + "emissions: [[1, 0], [0, 1]]")
    run = shell("hmm fit 0 0 0 1 --init m.yaml --iterations 1 -o out.yaml --json")
    assert loaded("out.yaml")["transitions"] == {
        "0": pytest.approx({"0": 2 / 3, "1": 1 / 3}),
        "1": {"0": 0.5, "1": 0.5},
    }
    assert "no data on what follows `1`" in run.err
    assert (run.json["iterations"], run.json["converged"]) == (1, False)


def test_the_variance_floor_holds_and_is_reported():
    run = shell(f"hmm fit {'0 ' * 10} 4 5 6 5 4 6 --states 2 --kind numbers --variance-floor 0.01 -o m.yaml")
    found = sorted((each["mean"], each["sd"]) for each in loaded("m.yaml")["emissions"].values())
    assert np.allclose(found, [(0, 0.1), (5, np.sqrt(2 / 3))], atol=1e-4)
    assert "variance floor holds" in run.err


def test_no_transition_crosses_from_one_sequence_to_the_next():
    fitted = hmm(f"fit --file {written('two.txt', '0 0 0' + chr(10) + '1 1 1')} --states 2 -o m.yaml")
    assert fitted["log_likelihood"] == pytest.approx(2 * np.log(0.5), abs=1e-4)
    assert loaded("m.yaml")["transitions"]["s1"]["s1"] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    "options", ["--states 2", "--label state --covariance full", "--states 2 --given sky", "--init m.yaml"]
)
def test_a_written_model_scores_as_its_fit_said(options):
    shell(f"hmm sample {written('m.yaml', TWO_CHANNELS)} 20 --sequences 3 -o steps.csv")
    fitted = hmm(f"fit --file steps.csv {options} --iterations 3 -o out.yaml")
    assert hmm("score out.yaml --file steps.csv")["log_likelihood"] == pytest.approx(fitted["log_likelihood"])


def test_an_interrupted_fit_leaves_the_earlier_model(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "_refitted", interrupt)
    with pytest.raises(KeyboardInterrupt):
        shell(f"hmm fit quiet quiet --init artur -o {written('m.yaml', STUCK)}")
    assert Path("m.yaml").read_text() == STUCK


def test_live_filtering_takes_one_observation_at_a_time():
    run = shell("", "hmm filter artur\nquiet\nexplosion\nundo\nquiet\ndone\nversion\n")
    figures = [line.split()[-1] for line in run.out.splitlines() if line.startswith("  fun")]
    assert (figures[0], figures[2:]) == ("0.387097", ["0.387097", "0.418163"])
    assert run.out.splitlines()[-1].startswith("expertshell")


def classes(name, seed, extra=""):
    """`up` and `down` differ only in the order of `level`; `flat` stays; `noise` says nothing."""
    random, rows = np.random.default_rng(seed), ["sequence,trend,level,noise,mark"]
    for number in range(18):
        trend, levels = [("up", [0, 0, 5, 5]), ("down", [5, 5, 0, 0]), ("flat", [2.5] * 4)][number % 3]
        rows += [
            f"{number},{trend},{level + random.normal(0, 0.3)},{random.normal()},{random.choice(['a', 'b'])}"
            for level in levels
        ]
    return written(name, "\n".join(rows) + extra)


@pytest.mark.parametrize("options", ["--independent", "--multiplex --states 2 --given mark --folds 2"])
def test_a_classifier_tells_sequences_apart_by_their_order(options):
    trained = hmm(f"train {classes('train.csv', 0)} --label Trend {options} -o m.yaml")
    assert trained["states"] > 1
    assert trained["accuracy"] > 0.9
    assert trained["baseline"] == pytest.approx(1 / 3)
    run = shell(f"hmm classify m.yaml {classes('test.csv', 1, chr(10) + '17,,2.5,0,never')} --json")
    assert (run.json["predictions"], run.json["accuracy"]) == (["up", "down", "flat"] * 6, 1)
    assert "test.csv:74: not seen in training" in run.err


def test_class_priors_decide_where_the_data_do_not():
    written("t.csv", "sequence,kind,x\n1,a,u\n2,b,u\n3,b,u\n4,b,u\n")
    for priors, expected in (("counted", 0.75), ("equal", 0.5)):
        shell(f"hmm train t.csv --label kind --priors {priors} -o m.yaml")
        assert hmm("classify m.yaml t.csv")["probabilities"] == pytest.approx([expected] * 4)


def test_fitting_merges_spellings_and_refuses_a_slip_among_numbers():
    shell("hmm fit Sun rain sun sun --states 1 -o m.yaml")
    assert loaded("m.yaml")["emissions"] == {"s1": {"Sun": 0.75, "rain": 0.25}}
    assert "step 3: `2.5x` is not a number" in shell("hmm fit 0.5 1.5 2.5x 3.5 --states 1").err


@pytest.mark.parametrize(
    "text",
    [
        ",x\n0,0.5\n1,1.5\n2,\n3,4\n",
        "x\n0,5\n1,5\n\n4,0\n",
        "day;x\n7;0,5\n8;1,5\n9;?\n10;4\n",
        "date,x\n2024-03-04,4\n2024-03-03,\n2024-03-02,1.5\n2024-03-01,0.5\n",
    ],
)
def test_one_series_as_programs_export_it(text):
    written("m.yaml", NORMAL), written("a.csv", text)
    assert hmm("filter m.yaml --file a.csv") == hmm("filter m.yaml 0.5 1.5 ? 4")
    assert shell("markov fit a.csv --cut 1 --json").json["counts"]["up to 1"] == {"up to 1": 0, "over 1": 1}


def test_smoothing_keeps_the_zeros_of_a_given_model():
    shell(f"hmm fit 0 0 --init {written('m.yaml', STUCK)} --smoothing 1 -o out.yaml")
    assert loaded("out.yaml")["transitions"]["0"] == {"0": 1, "1": 0}


def test_a_label_is_never_a_feature():
    run = shell(f"hmm train {classes('t.csv', 0)} --label trend --column level --column Trend")
    assert "the label cannot be observed" in run.err
