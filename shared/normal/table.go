package normal

// The table has stepsPerUnit points for each unit of z, up to tableEnd on either side.
const (
	stepsPerUnit = 64
	tableEnd     = 5
)

var table = func() (points [2*tableEnd*stepsPerUnit + 1]struct{ cdf, pdf float64 }) {
	for i := range points {
		z := float64(i)/stepsPerUnit - tableEnd
		points[i].cdf = CDF(z)
		points[i].pdf = PDF(z)
	}
	return points
}()

// CDFAndPDF gives both to nine digits, several times faster than CDF and PDF do. It takes the nearest point of a table,
// and a Taylor series from there.
func CDFAndPDF(z float64) (cdf, pdf float64) {
	inTable := z > -tableEnd && z < tableEnd
	if !inTable {
		return CDF(z), PDF(z)
	}
	i := int((z+tableEnd)*stepsPerUnit + 0.5)
	x := float64(i)/stepsPerUnit - tableEnd
	d := z - x
	// These are the density's derivatives over the density and over factorials, which Hermite's polynomials give.
	first := -x
	second := (x*x - 1) / 2
	third := x * (3 - x*x) * (1.0 / 6)
	fourth := (x*x*(x*x-6) + 3) * (1.0 / 24)
	near := &table[i]
	cdf = near.cdf + near.pdf*d*(1+d*(first/2+d*(second*(1.0/3)+d*third/4)))
	pdf = near.pdf * (1 + d*(first+d*(second+d*(third+d*fourth))))
	return cdf, pdf
}
