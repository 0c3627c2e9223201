a = true ? [{ a = 1 }][*].a : setunion([2], ["3"])
b = merge(zipmap(["k"], range(1)), convert({ x = null }, map(any)))
c = setproduct(chunklist([1, 2, 3], 2), distinct(flatten([[1], [null]])))
d = try(slice(concat([1], sort(["b"])), 1, 2), element(keys({}), -1))
e = [coalesce(null, {}), lookup({ a = [] }, "a", 1), setintersection([[1]], [[1, 2]])]
