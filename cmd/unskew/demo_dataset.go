package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
)

const demoCustomerCount = 10_000

// demoDataset describes the demo's orders table of rowCount rows. hotPercents and
// nullPercent are the percentages of rows with a hot and a NULL customer_id. The remaining
// rows are distributed uniformly over customers 2 to demoCustomerCount.
type demoDataset struct {
	rowCount int
	// hotPercents[i] is the percentage of rows that belong to customer i+1.
	hotPercents []int
	nullPercent int
}

// newCurrentDataset returns the latest orders dataset, with rowCount rows, of which customer 1
// has 90%.
func newCurrentDataset(rowCount int) demoDataset {
	return demoDataset{rowCount: rowCount, hotPercents: []int{90}, nullPercent: 2}
}

// newEarlierDatasets returns five earlier orders datasets, oldest first. Their row counts grow
// from rowCount/10 to rowCount/2, and customer 1's share from 0% to 78%.
func newEarlierDatasets(rowCount int) []demoDataset {
	return []demoDataset{
		{rowCount: rowCount / 10, hotPercents: []int{0, 12, 3}, nullPercent: 0},
		{rowCount: rowCount / 8, hotPercents: []int{4, 11, 3}, nullPercent: 0},
		{rowCount: rowCount / 6, hotPercents: []int{25, 8, 2}, nullPercent: 1},
		{rowCount: rowCount / 4, hotPercents: []int{55, 4, 1}, nullPercent: 1},
		{rowCount: rowCount / 2, hotPercents: []int{78, 2}, nullPercent: 2},
	}
}

func (d demoDataset) writeOrders(w io.Writer) error {
	// Each block of 100 rows is a permutation of distribution, so every full block matches
	// d.hotPercents and d.nullPercent exactly.
	const randomCustomer, nullCustomer = 0, -1
	distribution := make([]int, 0, 100)
	for i, percent := range d.hotPercents {
		for range percent {
			distribution = append(distribution, i+1)
		}
	}
	for range d.nullPercent {
		distribution = append(distribution, nullCustomer)
	}
	distribution = distribution[:100] // the remaining entries are 0, which is randomCustomer

	random := rand.New(rand.NewPCG(1, uint64(d.rowCount)))
	out := bufio.NewWriterSize(w, 512<<10)
	fmt.Fprintln(out, "order_id,customer_id,amount")
	for row := range d.rowCount {
		if row%len(distribution) == 0 {
			random.Shuffle(len(distribution), func(i, j int) { distribution[i], distribution[j] = distribution[j], distribution[i] })
		}
		customer := distribution[row%len(distribution)]
		var id string
		if customer == randomCustomer {
			customer = 2 + random.IntN(demoCustomerCount-1)
		}
		if customer != nullCustomer {
			id = formatCustomerID(customer)
		}
		if _, err := fmt.Fprintf(out, "%d,%s,%d.%02d\n", row+1, id, 5+random.IntN(495), random.IntN(100)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func formatCustomerID(n int) string { return fmt.Sprintf("CUST%06d", n) }

func writeCustomers(w io.Writer) error {
	regions := []string{"north", "south", "east", "west"}
	out := bufio.NewWriterSize(w, 512<<10)
	fmt.Fprintln(out, "customer_id,name,region")
	for n := 1; n <= demoCustomerCount; n++ {
		fmt.Fprintf(out, "%s,Customer %d,%s\n", formatCustomerID(n), n, regions[n%len(regions)])
	}
	return out.Flush()
}
