from evaldesk.provenance.stamps import files_stamp
from support.suites import write


def test_installed_packages_do_not_crowd_out_the_suites_own_files(tmp_path):
    write(tmp_path, {"rubrics/tone.yaml": "one", **{f"node_modules/{n}.js": "" for n in range(2001)}})
    before = files_stamp(tmp_path, None)
    assert files_stamp(tmp_path, None) == before
    write(tmp_path, {"rubrics/tone.yaml": "another"})
    assert files_stamp(tmp_path, None) != before
