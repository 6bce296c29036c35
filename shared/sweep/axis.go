package sweep

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/settings"
)

// An Axis is a setting that is swept, with the values to try.
type Axis struct {
	settings.Target
	// Values are written as the setting's flag takes them. An axis that is drawn from an interval has none.
	Values   []string
	interval *interval
}

// ParseAxis reads KEY=VALUES. The values are a list with commas, in which an item may be a range FROM:TO:STEP. For
// random draws they may also be one interval, FROM:TO or FROM:TO:log.
func ParseAxis(text string) (Axis, error) {
	key, values, _ := strings.Cut(text, "=")
	if strings.TrimSpace(values) == "" {
		return Axis{}, fmt.Errorf("--grid %s needs values, as in min_z=0.1,0.2 or min_z=0.1:0.5:0.1", text)
	}
	target, err := settings.FindTarget(strings.TrimSpace(key))
	if err != nil {
		return Axis{}, fmt.Errorf("--grid: %w", err)
	}
	a := Axis{Target: target}
	if err := a.parse(values); err != nil {
		return a, fmt.Errorf("--grid %s: %w", a.Key, err)
	}
	return a, nil
}

func (a *Axis) parse(text string) error {
	items := splitList(text)
	seen := map[string]bool{}
	for _, item := range items {
		values, err := a.expand(item)
		if err != nil {
			return err
		}
		for _, value := range values {
			if _, err := a.To(value); err != nil {
				return err
			}
			if !seen[value] && a.interval == nil {
				a.Values = append(a.Values, value)
			}
			seen[value] = true
		}
	}
	if a.interval != nil && len(items) > 1 {
		return errors.New("an interval stands alone; a range in a list needs its step, as FROM:TO:STEP")
	}
	return nil
}

// splitList cuts a list at the commas that lie outside brackets and double quotes, and drops those quotes.
func splitList(text string) (items []string) {
	var depth, start int
	quoted := false
	for i, letter := range text + "," {
		switch {
		case i == len(text) || letter == ',' && depth == 0 && !quoted:
			items = append(items, strings.Trim(strings.TrimSpace(text[start:i]), `"`))
			start = i + 1
		case letter == '"':
			quoted = !quoted
		case quoted:
		case letter == '[' || letter == '{':
			depth++
		case letter == ']' || letter == '}':
			depth--
		}
	}
	return items
}

// expand gives the values that an item of the list stands for. Of an interval it gives the ends.
func (a *Axis) expand(item string) ([]string, error) {
	parts := strings.Split(item, ":")
	isNumeric := slices.Contains([]string{"integer", "number", "list"}, a.Type)
	switch {
	case item == "":
		return nil, errors.New("the list has an empty value")
	case len(parts) == 3 && a.Type == "period":
		return timeRange[settings.Period](parts)
	case len(parts) == 3 && a.Type == "time" && len(parts[0]) == len("2025-01-01"):
		return timeRange[settings.Time](parts)
	case len(parts) == 1 || !isNumeric:
		return []string{item}, nil
	case len(parts) == 2 || len(parts) == 3 && parts[2] == "log":
		return parts[:2], a.setInterval(parts)
	case len(parts) == 3:
		return numberRange(parts)
	default:
		return nil, fmt.Errorf("%q is not a range FROM:TO:STEP", item)
	}
}

// steps counts from one number to another exactly, so that 0.05:0.5:0.05 holds 0.15 and ends on 0.5.
func steps(from, to, step *big.Rat) (values []float64, _ error) {
	if step.Sign() <= 0 || from.Cmp(to) > 0 {
		return nil, errors.New("a range FROM:TO:STEP must rise, by a step above zero")
	}
	for at := from; at.Cmp(to) <= 0; at = new(big.Rat).Add(at, step) {
		if len(values) == MostTrials {
			return nil, fmt.Errorf("the range has more than %d values", MostTrials)
		}
		value, _ := at.Float64()
		values = append(values, value)
	}
	return values, nil
}

func numberRange(parts []string) (texts []string, _ error) {
	var numbers [3]*big.Rat
	for i, part := range parts {
		number, err := parseNumber(part)
		if err != nil {
			return nil, err
		}
		numbers[i], _ = new(big.Rat).SetString(formatNumber(number))
	}
	values, err := steps(numbers[0], numbers[1], numbers[2])
	for _, value := range values {
		texts = append(texts, formatNumber(value))
	}
	return texts, err
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return number, nil
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// timeRange steps by a period, such as 4w, between two periods or two dates.
func timeRange[T settings.Time | settings.Period, Pointer interface {
	*T
	MarshalText() ([]byte, error)
	UnmarshalText([]byte) error
}](parts []string) (texts []string, _ error) {
	var from, to T
	var step settings.Period
	err := errors.Join(
		Pointer(&from).UnmarshalText([]byte(parts[0])),
		Pointer(&to).UnmarshalText([]byte(parts[1])),
		step.UnmarshalText([]byte(parts[2])),
	)
	if err != nil {
		return nil, err
	}
	values, err := steps(big.NewRat(int64(from), 1), big.NewRat(int64(to), 1), big.NewRat(int64(step), 1))
	for _, value := range values {
		text, _ := Pointer(new(T(value))).MarshalText() // Neither type ever fails.
		texts = append(texts, string(text))
	}
	return texts, err
}

// An interval is drawn from evenly, in its numbers or in their logarithms.
type interval struct {
	from, to    float64
	logarithmic bool
}

func (a *Axis) setInterval(parts []string) error {
	from, err := parseNumber(parts[0])
	if err != nil {
		return err
	}
	to, err := parseNumber(parts[1])
	if err != nil {
		return err
	}
	a.interval = &interval{from: from, to: to, logarithmic: len(parts) == 3}
	if from >= to || a.interval.logarithmic && from <= 0 {
		return errors.New("an interval must rise, and a logarithmic one must lie above zero")
	}
	return nil
}

// draw gives one of the axis' values. One from an interval has four significant digits, unless it is whole.
func (a *Axis) draw(random *rand.Rand) string {
	in := a.interval
	if in == nil {
		return a.Values[random.IntN(len(a.Values))]
	}
	isWhole := a.Type != "number" && in.from == math.Floor(in.from) && in.to == math.Floor(in.to)
	to := in.to
	if isWhole {
		to++
	}
	share := random.Float64()
	value := in.from + share*(to-in.from)
	if in.logarithmic {
		value = in.from * math.Pow(to/in.from, share)
	}
	if isWhole {
		value = math.Floor(value)
	} else {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	}
	return formatNumber(min(max(value, in.from), in.to))
}
