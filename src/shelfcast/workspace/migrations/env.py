"""What Alembic runs to migrate: the steps go into the caller's transaction, so all are made or none."""

from alembic import context

from shelfcast.workspace.schema import FORMAT_TABLE

if hasattr(context, "config"):  # not when a tool merely imports this file
    connection = context.config.attributes["connection"]
    context.configure(connection, version_table=FORMAT_TABLE, render_as_batch=True)
    context.run_migrations()
