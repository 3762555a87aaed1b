-- Two inserts in one job. Each output has only the input that reaches it.
CREATE TABLE orders (id BIGINT, amount DECIMAL(10, 2))
  WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = 'file:///data/raw/orders');
CREATE TEMPORARY TABLE refunds (id BIGINT, amount DECIMAL(10, 2))
  WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = 'file:///data/raw/refunds');
CREATE TABLE large_orders WITH ('format' = 'csv', 'path' = 'file:///data/review/orders') LIKE orders;
CREATE TABLE large_refunds WITH ('format' = 'csv', 'path' = 'file:///data/review/refunds') LIKE orders;

EXECUTE STATEMENT SET BEGIN
  INSERT INTO large_orders SELECT * FROM orders WHERE amount > 1000;
  INSERT INTO large_refunds SELECT * FROM refunds WHERE amount > 100;
END;
