// Command rebuild measures how well a joint network rebuilds the returns of hidden series, beside least squares.
//
//	go run ./tools/rebuild out/joint/checkpoint coins/*.parquet
//
// At each closing time that the checkpoint has not seen, and at which every series has a bar, it hides a random set of
// the series. Least squares is refitted to each such set, on all the earlier bars. Both work on returns in their units,
// and an error is the root mean square of the misses over that of the hidden returns.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/network/predictors"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: rebuild CHECKPOINT FILE...")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder string, files []string) error {
	c, err := checkpoint.Load(ctx, store.Directory(folder), ".")
	if err != nil {
		return err
	}
	if !slices.Contains(c.Network.Parts(), network.Interpolation) {
		return errors.New("only ginar and timefound rebuild series, and only with --joint")
	}
	seen, unseen, err := readRows(ctx, c, files)
	if err != nil {
		return err
	}
	program, err := cpu.Best().Compile(c.Network.Rebuilding(), backend.Config{Batch: 1})
	if err != nil {
		return err
	}
	defer program.Close()
	if err := backend.SetWeights(program, c.Weights); err != nil {
		return err
	}
	r := rebuilder{spec: c.Network, program: program, products: sumProducts(c.Network, seen)}
	fmt.Printf("Hidden  Network  Least squares  (%d closing times)\n", len(unseen))
	for _, share := range []float64{0.25, 0.5, 0.75, 0.9} {
		ofNetwork, ofLeastSquares, err := r.errors(unseen, share)
		if err != nil {
			return err
		}
		fmt.Printf("%.0f%%     %.4f   %.4f\n", 100*share, ofNetwork, ofLeastSquares)
	}
	return nil
}

// readRows gives the network's row at each closing time at which no series is missing, in order.
func readRows(
	ctx context.Context, c *checkpoint.Checkpoint, files []string,
) (seen, unseen []network.Table, err error) {
	set, err := barfile.Open(ctx, files, barfile.Options{Reading: settings.Defaults[settings.Reading]()})
	if err != nil {
		return nil, nil, err
	}
	defer set.Close()
	spec := c.Network
	rows := map[int64]network.Table{}
	counts := map[int64]int{}
	var complete []int64
	for _, series := range set.Series {
		if err := c.Reads(series.Listing); err != nil {
			return nil, nil, err
		}
		node := slices.Index(spec.Nodes, series.Series)
		var state predictors.State
		for bars, err := range series.Batches() {
			if err != nil {
				return nil, nil, err
			}
			for _, bar := range bars {
				closes := series.Closes(bar.Time)
				if rows[closes] == nil {
					rows[closes] = spec.Pad(nil, 1)
				}
				features := market.Features{Context: market.Context{Bar: bar}, Extra: make([]float32, len(spec.Extra))}
				spec.Describe(&state, series.Series, &features, spec.Bar(rows[closes], 0, node))
				counts[closes]++
				if counts[closes] == len(spec.Nodes) {
					complete = append(complete, closes)
				}
			}
		}
	}
	for _, closes := range complete {
		if closes <= int64(c.SeenUntil) {
			seen = append(seen, rows[closes])
		} else {
			unseen = append(unseen, rows[closes])
		}
	}
	return seen, unseen, nil
}

func returnsOf(spec network.Spec, row network.Table) []float64 {
	returns := make([]float64, len(spec.Nodes))
	for node := range returns {
		returns[node] = float64(spec.Bar(row, 0, node)[predictors.Return])
	}
	return returns
}

func sumProducts(spec network.Spec, rows []network.Table) *mat.SymDense {
	products := mat.NewSymDense(len(spec.Nodes), nil)
	for _, row := range rows {
		products.SymRankOne(products, 1, mat.NewVecDense(len(spec.Nodes), returnsOf(spec, row)))
	}
	return products
}

type rebuilder struct {
	spec    network.Spec
	program backend.Program
	// products are the sums of those of the series' returns with each other.
	products *mat.SymDense
}

func (r rebuilder) errors(rows []network.Table, share float64) (ofNetwork, ofLeastSquares float64, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	nodes := len(r.spec.Nodes)
	hiddenCount := min(max(int(math.Round(share*float64(nodes))), 1), nodes-1)
	squares := 0.0
	for _, row := range rows {
		order := random.Perm(nodes)
		hidden, visible := order[:hiddenCount], order[hiddenCount:]
		returns := returnsOf(r.spec, row)
		byNetwork, err := r.byNetwork(row, hidden)
		if err != nil {
			return 0, 0, err
		}
		byLeastSquares, err := r.byLeastSquares(returns, visible)
		if err != nil {
			return 0, 0, err
		}
		for _, node := range hidden {
			networkMiss := float64(byNetwork[node]) - returns[node]
			leastSquaresMiss := byLeastSquares[node] - returns[node]
			ofNetwork += networkMiss * networkMiss
			ofLeastSquares += leastSquaresMiss * leastSquaresMiss
			squares += returns[node] * returns[node]
		}
	}
	return math.Sqrt(ofNetwork / squares), math.Sqrt(ofLeastSquares / squares), nil
}

func (r rebuilder) byNetwork(row network.Table, hidden []int) ([]float32, error) {
	row = slices.Clone(row)
	for _, node := range hidden {
		clear(r.spec.Bar(row, 0, node))
	}
	if err := r.program.Load(backend.Data{Rows: row, Positions: []int32{0}}); err != nil {
		return nil, err
	}
	return r.program.Run(0, 1)
}

func (r rebuilder) byLeastSquares(returns []float64, visible []int) ([]float64, error) {
	var among mat.SymDense
	among.SubsetSym(r.products, visible)
	known := mat.NewVecDense(len(visible), nil)
	for i, node := range visible {
		known.SetVec(i, returns[node])
	}
	var weights mat.VecDense
	if err := weights.SolveVec(&among, known); err != nil {
		return nil, err
	}
	rebuilt := make([]float64, len(returns))
	for node := range rebuilt {
		for i, other := range visible {
			rebuilt[node] += r.products.At(node, other) * weights.AtVec(i)
		}
	}
	return rebuilt, nil
}
