erne_layer(connector/system USES connector/polling)
