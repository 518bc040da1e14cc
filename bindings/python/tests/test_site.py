"""A study on loopback, with two sites in this process and one at the command line."""

import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import assert_is_file, run, write

import alb


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def sites(study):
    lines = ['publish = "all"', "[fit]", 'response = "cognition"', 'infer = "all"', "[sites]"]
    lines += [
        f'{name} = {{ key = "{alb.site.key(name)}", address = "127.0.0.1:{free_port()}" }}' for name in study
    ]
    Path("study.toml").write_text("\n".join(lines))
    return {name: {"study": "study.toml", "identity": name, "noise": 0, "wait": 60} for name in study}


def test_sites_check_fit_and_predict(study, sites, fitted):
    write(study)

    def together(ours, *theirs, **out):
        with ThreadPoolExecutor(3) as pool:
            other = pool.submit(run, "site", *theirs, "pet.csv", **sites["pet"], **out)
            results = list(pool.map(lambda name: ours(name, study[name], **sites[name]), ["csf", "mri"]))
            other.result()
        return dict(zip(["csf", "mri"], results, strict=True))

    checks = together(lambda _, frame, **site: alb.site.check(frame, **site), "check")
    assert "This is site 'mri'" in checks["mri"]
    fits = together(lambda _, frame, **site: alb.site.fit(frame, **site), "fit", out="results")
    assert_is_file(fits["csf"].coefficients, "results/coefficients.csv")
    assert fits["mri"].coefficients.equals(fitted.coefficients)
    assert any(Path("csf/records").iterdir())

    def predict(name, frame, **site):
        return alb.site.predict(fits[name], frame, **site)

    predicted = together(predict, "predict", "results", out="predictions.csv")["mri"]
    pooled = fitted.predict(study).set_index("id")["prediction"]
    assert list(predicted["prediction"]) == list(pooled[study["mri"]["participant"]])


def test_a_site_must_choose_its_noise(study, sites):
    with pytest.raises(alb.InputError, match="choose this site's noise level with `noise`"):
        alb.site.fit(study["csf"], **{**sites["csf"], "noise": None})


def test_a_site_gives_up_waiting(study, sites, capsys):
    with pytest.raises(alb.Error, match="mri"):
        alb.site.fit(study["csf"], **{**sites["csf"], "wait": 1})
    assert "waiting for 'mri', 'pet'" in capsys.readouterr().err
