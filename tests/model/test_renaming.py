import pytest

from tablemill.model.mappings import DeleteFilter, DeleteRule, OtherTable, OutputMapping
from tablemill.model.renaming import with_renamed_mappings
from tablemill.model.transformation import Transformation


@pytest.mark.parametrize("other", [OtherTable("gone", bucket_id="in.c-farm"), OtherTable("in.c-farm.gone")])
def test_a_delete_rule_follows_the_table_that_it_asks(other):
    rule = DeleteRule(where_filters=(DeleteFilter("hen", values_from_storage=other),))
    document = Transformation("t", "t", outputs=(OutputMapping("result", "out.c-t.result", delete_where=(rule,)),))
    [output] = with_renamed_mappings(document, {"in.c-farm.gone": "in.c-farm.sold"}).outputs
    assert output.delete_where[0].where_filters[0].values_from_storage.full_name == "in.c-farm.sold"
