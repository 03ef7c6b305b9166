from tests.support import upload


def test_a_table_shows_two_of_its_notes_and_all_on_request(project, start_window):
    upload(project, "in.c-farm.odd", "a,b,c,d\n1,2,3,4\nn/a,n/a,n/a,n/a\n")
    analyst = start_window(project.path)
    analyst.open("odd")
    notes = [note.text for note in analyst.bench.session.table("in.c-farm.odd").notes]
    assert list(map(analyst.sees, notes)) == [True, True, False, False]
    analyst.click("Read 4 notes")
    assert all(map(analyst.sees, notes))
    analyst.click("Close")
