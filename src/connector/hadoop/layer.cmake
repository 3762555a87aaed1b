erne_layer(connector/hadoop USES connector/http connector/polling)
