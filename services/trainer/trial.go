package trainer

import (
	"context"
	"fmt"
	"math"

	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
)

// trial scores the job's result and the incumbent on the latest bars, which neither has seen. Where they
// have agents it scores their trading, and otherwise their forecasts.
func (c *course) trial(ctx context.Context) error {
	incumbent, err := checkpoint.Load(ctx, c.host.Store, checkpoint.Folder(c.run.Trial.Incumbent))
	if err != nil {
		return err
	}
	c.job.Stage = "trial"
	from := int64(max(c.run.Trial.From, incumbent.SeenUntil, c.latest.SeenUntil))
	for score, entrant := range map[**float64]*checkpoint.Checkpoint{&c.job.Challenger: c.latest, &c.job.Incumbent: incumbent} {
		data := newDataset(entrant.Network)
		data.validFrom = from
		if err := c.gather(ctx, data); err != nil {
			return fmt.Errorf("the trial on the bars from %s: %w", market.Stamp(from), err)
		}
		loss, err := c.examine(data, entrant)
		if err != nil {
			return err
		}
		if !math.IsNaN(loss - loss) {
			*score = &loss
		}
	}
	return nil
}

func (c *course) examine(data *dataset, entrant *checkpoint.Checkpoint) (float64, error) {
	k := c.newKit(math.MaxInt)
	defer k.close()
	s := c.run.Settings
	if !s.NeedsAgent() {
		if v := newValidator(k, data, data.spec.Validation(), false); k.err == nil {
			return v.score(entrant.Weights)
		}
		return 0, k.err
	}
	s.Agent = entrant.Agent.Settings
	p, err := newPractice(data, s, entrant.Networks())
	if err != nil {
		return 0, err
	}
	if x := p.newExaminer(k); k.err == nil {
		return x.score(entrant.Weights)
	}
	return 0, k.err
}
