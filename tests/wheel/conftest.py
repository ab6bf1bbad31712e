import pytest


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """An empty current folder, and an MPI that needs no network."""
    monkeypatch.chdir(tmp_path)
    for name, value in {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}.items():
        monkeypatch.setenv(name, value)
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        monkeypatch.setenv(name, "1")
    return tmp_path
