"""A pytest plugin that decides which tests apply, and whether one may be skipped."""

from importlib.metadata import PackageNotFoundError, version

import pytest
from packaging.version import Version


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as failed")


def pytest_collection_modifyitems(config, items):
    """Leave out the tests of features that the installed version of a library does not have."""
    inapplicable = [item for item in items if not _is_applicable(item)]
    if inapplicable:
        config.hook.pytest_deselected(items=inapplicable)
        items[:] = [item for item in items if _is_applicable(item)]


def _is_applicable(item):
    needs = [marker.args for marker in item.iter_markers("since")]
    return all(_installed(package) >= Version(lowest) for package, lowest in needs)


def _installed(package):
    try:
        return Version(version(package))
    except PackageNotFoundError:
        return Version(version(f"{package}-cpu"))  # As XGBoost is installed, except on macOS.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--fail-on-skip"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --fail-on-skip: {report.longrepr}"
    return report
