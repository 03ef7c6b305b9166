"""Installs packages with the real R, from a repository in a folder."""

import shutil

import pytest

from tablemill.api.operations.jobs import InstallPackages
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tests.support import create, rows


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Gives a function that adds a package to the only repository that R knows."""
    repository = tmp_path / "repository/src/contrib"
    repository.mkdir(parents=True)
    (tmp_path / "profile").write_text(f"options(repos = c(local = '{tmp_path.as_uri()}/repository'))\n")
    monkeypatch.setenv("R_PROFILE_USER", str(tmp_path / "profile"))

    def offer(name, code, imports="stats"):
        (source := tmp_path / name / "R").mkdir(parents=True)
        (source / "code.R").write_text(code)
        (source.parent / "NAMESPACE").write_text('exportPattern("^[a-z]")\n')
        fields = f"Package: {name}\nVersion: 1.0\nImports: {imports}\n"
        (source.parent / "DESCRIPTION").write_text(f"{fields}Title: Test\nDescription: Test.\nLicense: MIT\n")
        shutil.make_archive(repository / f"{name}_1.0", "gztar", tmp_path, name)
        with (repository / "PACKAGES").open("a") as index:
            index.write(f"{fields}\n")

    return offer


def test_a_package_is_installed_with_what_it_needs_and_used_in_a_job(project, offer):
    offer("coop", "size <- function() 7")
    # R itself warns in this way about a package that was built under a later patch of R.
    offer("hens", "flock <- function() coop::size()\n.onAttach <- function(...) warning('built later')", "coop")
    script = "write.csv(data.frame(n = flock()), 'out/tables/result', row.names = FALSE)"
    document = create(project, script, packages=("hens", "tools"), language=Language.R)
    assert "not installed: hens." in project.jobs.run(document).problem.message
    assert project.apply(InstallPackages("t")).result == ["hens"]
    assert (project.jobs.run(document).problem, rows(project)) == (None, [("7",)])


@pytest.mark.parametrize(
    ("package", "cause"),
    [("broken", "no feathers"), ("absent", "absent. is not available"), ("broken==1.0", "name alone")],
)
def test_a_failed_install_says_why_and_leaves_nothing(project, offer, package, cause):
    offer("broken", "stop('no feathers')")
    create(project, "", packages=(package,), language=Language.R)
    with pytest.raises(InvalidInput, match=cause):
        project.apply(InstallPackages("t"))
    assert not list(project.private_folder.glob("packages/*"))
