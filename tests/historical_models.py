"""Models with the names that earlier data migrations use, mapped onto today's tables and columns."""

from functools import cache

from django.db.migrations import RenameField, RenameModel
from django.db.migrations.loader import MigrationLoader


@cache
def get_historical_apps():
    """Return the app registry as it was before the `standard_names` migrations.

    A test can then call an earlier data migration on the test database without migrating it backwards.
    """
    loader = MigrationLoader(None)
    renaming_keys = [key for key in loader.graph.nodes if key[1].endswith("_standard_names")]
    parent_keys = {parent.key for key in renaming_keys for parent in loader.graph.node_map[key].parents}
    state = loader.project_state(sorted(parent_keys - set(renaming_keys)))
    for key in renaming_keys:
        app_label, old_model_names = key[0], {}
        for operation in loader.graph.nodes[key].operations:
            if isinstance(operation, RenameModel):
                old_model_names[operation.new_name_lower] = operation.old_name_lower
                model = state.models[app_label, operation.old_name_lower]
                model.options["db_table"] = f"{app_label}_{operation.new_name_lower}"
            elif isinstance(operation, RenameField):
                model_name = old_model_names.get(operation.model_name_lower, operation.model_name_lower)
                fields = state.models[app_label, model_name].fields
                field = fields[operation.old_name] = fields[operation.old_name].clone()
                field.db_column = operation.new_name + ("_id" if field.is_relation else "")
    return state.apps
