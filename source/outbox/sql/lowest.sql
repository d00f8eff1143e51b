SELECT min(id) FROM {table}
