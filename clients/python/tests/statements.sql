-- Each statement follows a line with its name and the number of joins to fix. The tables are in warehouse.py.

--: hot_key 1
SELECT o.order_id, c.name FROM orders o JOIN customers c ON o.customer_id = c.customer_id

--: null_key 1
select o.order_id, p.name as promo  -- a comment with a JOIN in it
from orders as o
left outer join promos as p
    on p.promo_id = o.promo_id  /* reversed */

--: text_key_no_aliases 1
SELECT order_id, title FROM orders LEFT JOIN products ON orders.sku = products.sku

--: star 1
SELECT * FROM orders o LEFT JOIN customers c ON (o.customer_id = c.customer_id)

--: star_with_similar_column_name 1
SELECT * FROM (SELECT order_id AS unskewed_id, customer_id FROM orders) o JOIN customers c USING (customer_id)

--: qualified_stars 1
SELECT c.*, o.* FROM orders o INNER JOIN customers c ON o.customer_id = c.customer_id;

--: using_star 1
SELECT * FROM orders LEFT JOIN customers USING (customer_id)

--: using_chain 2
SELECT order_id, customer_id, sku, name, title
FROM orders
JOIN customers USING (customer_id)
LEFT JOIN products USING (sku)

--: using_full 1
SELECT promo_id, order_id, name FROM orders FULL JOIN promos USING (promo_id)

--: expression_key 1
SELECT o.order_id, c.name FROM orders o LEFT JOIN customers c ON lower(trim(o.email)) = c.address

--: placeholder_key 1
SELECT o.order_id, p.name FROM orders o LEFT JOIN promos p ON coalesce(o.promo_id, -1) = p.promo_id

--: case_key 1
SELECT order_id, city
FROM orders LEFT JOIN stores s ON CASE WHEN status = 'paid' THEN 1 ELSE orders.store_id END = s.store_id

--: composite_key 1
SELECT o.order_id, c.name
FROM orders o LEFT JOIN customers c ON o.customer_id = c.customer_id AND o.customer_id % 5 = c.segment

--: null_safe 1
SELECT o.order_id, p.name FROM orders o JOIN promos p ON o.promo_id <=> nullif(p.promo_id, 0)

--: extra_condition 1
SELECT o.order_id, c.name
FROM orders o LEFT JOIN customers c ON o.customer_id = c.customer_id AND (o.amount > c.region_id OR c.segment = 1)

--: hot_on_right 1
SELECT c.name, o.order_id FROM customers c JOIN orders o ON c.customer_id = o.customer_id

--: hot_on_right_of_left_join 1
SELECT c.name, o.order_id
FROM customers c
LEFT JOIN orders o ON c.customer_id = o.customer_id AND o.status = 'paid'

--: right_join 1
SELECT * FROM customers c RIGHT JOIN orders o ON c.customer_id = o.customer_id

--: full_join 1
SELECT o.order_id, p.title FROM orders o FULL OUTER JOIN products p ON o.sku = p.sku

--: semi_join 1
SELECT * FROM orders o LEFT SEMI JOIN customers c ON o.customer_id = c.customer_id

--: anti_join 1
SELECT o.order_id FROM orders o LEFT ANTI JOIN promos p ON o.promo_id = p.promo_id

--: semi_join_hot_on_right 1
SELECT c.name FROM customers c LEFT SEMI JOIN orders o ON c.customer_id = o.customer_id

--: chain_hot_on_right 1
SELECT r.region, c.name, o.order_id
FROM regions r
JOIN customers c ON r.id = c.region_id
LEFT JOIN orders o ON o.customer_id = c.customer_id

--: nulls_from_an_earlier_join 1
SELECT o.order_id, m.name
FROM orders o
LEFT JOIN stores s ON o.store_id = s.store_id
LEFT JOIN customers m ON s.manager_id = m.customer_id

--: existing_hint 1
SELECT /*+ BROADCAST(d) */ o.order_id, d.label, c.name
FROM orders o JOIN days d ON o.day_id = d.day_id JOIN customers c ON o.customer_id = c.customer_id

--: count_only 1
SELECT c.segment, count(*) AS n FROM orders o JOIN customers c ON o.customer_id = c.customer_id GROUP BY 1

--: derived_table 1
SELECT x.order_id, `the customer`.name
FROM (SELECT order_id, customer_id AS `buyer id` FROM orders WHERE amount > 10) x
JOIN (SELECT * FROM customers) AS `the customer` ON x.`buyer id` = `the customer`.customer_id

--: union_branches 2
SELECT order_id, name FROM orders o JOIN customers c ON o.customer_id = c.customer_id
UNION ALL
SELECT order_id, name FROM orders o LEFT JOIN promos p ON o.promo_id = p.promo_id

--: join_in_scalar_subquery 1
SELECT label FROM days
WHERE day_id < (SELECT max(o.amount + c.segment) % 100 FROM orders o JOIN customers c USING (customer_id))

--: lateral_view 1
SELECT * FROM orders o JOIN products p ON o.sku = p.sku LATERAL VIEW explode(array(1, 2)) t AS copy

--: dbt_staging 1
with source as (
    select * from orders
),
renamed as (
    select order_id, customer_id, cast(amount / 100 as decimal(12, 2)) as amount_usd
    from source
    where status != 'open'
),
customers as (  -- shadows the table
    select customer_id, upper(name) as customer_name from customers
),
final as (
    select renamed.*, customers.customer_name
    from renamed
    left join customers on renamed.customer_id = customers.customer_id
)
select * from final

--: dbt_nested_with 1
with enriched as (
    with paid as (select * from orders where status = 'paid')
    select paid.order_id, paid.store_id, products.title from paid inner join products using (sku)
)
select enriched.*, stores.city from enriched left join stores on enriched.store_id = stores.store_id

--: dbt_five_tables 2
with orders_enriched as (
    select
        o.order_id,
        o.amount,
        c.name as customer_name,
        p.name as promo_name,
        s.city,
        d.label
    from orders as o
    left join promos as p
        on o.promo_id = p.promo_id
    left join stores as s
        on o.store_id = s.store_id
    inner join customers as c
        on o.customer_id = c.customer_id
    left join days as d
        on o.day_id = d.day_id
)
select * from orders_enriched

--: tpcds_star 1
select year, segment, sum(amount) total
from orders, days, customers
where orders.day_id = days.day_id and orders.customer_id = customers.customer_id and year in (2020, 2021, 2022)
group by year, segment
order by year, total desc
limit 100

--: tpcds_dimensions_first 1
select label, title, order_id
from products, days dt, orders
where dt.day_id = orders.day_id
  and orders.sku = products.sku
  and amount between 5 and 99000

--: tpcds_rollup 2
with sales as
 (select segment, title, amount
  from orders o, customers c, products p
  where o.customer_id = c.customer_id and p.sku = o.sku)
select segment, substr(title, 1, 9) t, sum(amount) s, grouping(segment) g from sales group by rollup (segment, substr(title, 1, 9))

--: even_join 0
SELECT o.order_id, s.city   FROM orders o
	JOIN stores s ON o.store_id = s.store_id -- trailing comment

--: hot_key_filtered_out 0
SELECT o.order_id, c.name FROM orders o JOIN customers c ON o.customer_id = c.customer_id WHERE o.customer_id <> 42

--: inner_join_drops_nulls 0
SELECT o.order_id, p.name FROM orders o JOIN promos p ON o.promo_id = p.promo_id

--: hinted_broadcast 0
SELECT /*+ BROADCAST(c) */ o.order_id, c.name FROM orders o JOIN customers c ON o.customer_id = c.customer_id

--: dbt_aggregated_first 0
with totals as (select customer_id, sum(amount) as total from orders group by 1)
select c.name, totals.total from customers c left join totals using (customer_id)

--: tpcds_even 0
select year, count(*) from orders, days, stores
where orders.day_id = days.day_id and orders.store_id = stores.store_id group by year

--: top_row_per_key 0
SELECT customer_id, order_id
FROM (SELECT *, row_number() OVER (PARTITION BY customer_id ORDER BY order_id) AS n FROM orders) WHERE n = 1

--: no_join 0
SELECT 'JOIN' AS word, count(*) FROM orders
