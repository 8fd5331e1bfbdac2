"""Each case gives the same result on every route as directly, but for the manual's table."""

import functools

import httpx
import pytest
from cases import CASES, URL_CASES
from differences import allowances, observe
from routes import DIGITS, ROUTES

ALLOWANCES = allowances()
PAIRS = [
    (route, name)
    for route, (app, _) in ROUTES.items()
    for name, case in (URL_CASES if route.endswith("-prefix") else CASES).items()
    if app in case.apps
]


@pytest.fixture(scope="module")
def differences(routes):
    @functools.cache
    def of(route_name, case_name):
        route, case = routes[route_name], CASES[case_name]
        direct, sealed = observe(route.direct, case), observe(route.sealed, case)
        assert direct["Status", ""] == case.status
        for name in case.kept:
            assert sealed["Response header", name] == direct["Response header", name]
        both = {key: (direct.get(key), sealed.get(key)) for key in direct | sealed}
        return {key: values for key, values in both.items() if values[0] != values[1]}

    return of


@pytest.mark.parametrize(("route", "case"), PAIRS)
def test_it_is_as_directly(differences, route, case):
    unmeant = {
        key: values
        for key, values in differences(route, case).items()
        if not any(each.covers(key, ROUTES[route][1]) for each in ALLOWANCES)
    }
    assert unmeant == {}


@pytest.mark.parametrize("allowance", ALLOWANCES, ids="-".join)
def test_the_manual_lists_only_real_differences(differences, allowance):
    assert any(
        allowance.covers(key, ROUTES[route][1])
        for route, case in PAIRS
        for key in differences(route, case)
    )


@pytest.mark.parametrize("route", ["python", "express", "hono", "serve"])
def test_a_head_of_a_public_path_has_its_length(routes, route):
    response = httpx.head(f"{routes[route].agent_url}/files/digits", trust_env=False)
    assert response.headers["content-length"] == str(len(DIGITS))
