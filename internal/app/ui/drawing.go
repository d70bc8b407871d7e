package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/d2lang/dagro"

	"github.com/penstock-dev/penstock/internal/app/status"
	"github.com/penstock-dev/penstock/internal/kube"
)

// These are in pixels, as is the box in templates/graph.html.
const (
	boxWidth, boxHeight = 240, 58
	margin              = 8
	// labelLength is the characters that fit a box.
	labelLength = 27
)

// drawing is a graph that has been laid out, from left to right.
type drawing struct {
	// Top is zero or negative.
	Top, Width, Height int
	Boxes              []box
	Lines              []line
}

type box struct {
	ID           kube.ID
	State        status.State
	Name, Detail string
	X, Y         int
	// Exists is set if the view has the object.
	Exists, IsFocus bool
}

type line struct {
	Path         string
	IsDependency bool
}

func draw(v *view, ids []kube.ID, arrows []arrow, focus kube.ID) (*drawing, error) {
	in, d := dagro.DefaultLayoutInput(), &drawing{}
	in.RankDir, in.NodeSep, in.EdgeSep, in.RankSep = "LR", 12, 8, 70
	for i := range ids {
		in.Nodes = append(in.Nodes, dagro.LayoutNode{ID: strconv.Itoa(i), Parent: -1, Width: boxWidth, Height: boxHeight})
	}
	for _, a := range arrows {
		from, to := slices.Index(ids, a.from), slices.Index(ids, a.to)
		// Nearly all have one source. Around a focus, its arrows to each of them would hide the rest.
		isBeside := focus.Name != "" && a.from != focus && a.to != focus && !a.isDependency && hasArrow(arrows, focus, a.to)
		if from < 0 || to < 0 || isBeside {
			continue
		}
		edge := dagro.NewLayoutEdge(from, to)
		edge.Name, edge.HasName = strconv.Itoa(len(in.Edges)), true
		in.Edges, d.Lines = append(in.Edges, edge), append(d.Lines, line{IsDependency: a.isDependency})
	}
	var out dagro.LayoutOutput
	if err := dagro.LayoutTyped(&in, &out); err != nil {
		return nil, err
	}
	d.Width, d.Height = int(out.Width)+2*margin, int(out.Height)+2*margin
	for i, id := range ids {
		b := newBox(v, id)
		b.X, b.Y, b.IsFocus = int(out.Nodes[i].X)-boxWidth/2+margin, int(out.Nodes[i].Y)-boxHeight/2+margin, id == focus
		d.Boxes = append(d.Boxes, b)
	}
	for i, edge := range in.Edges {
		d.Lines[i].Path = pathOf(out.Nodes[edge.V], out.Nodes[edge.W], out.Edges[i].Points)
		for _, p := range out.Edges[i].Points { // the layout's size leaves out an arrow that goes round the boxes
			d.Top, d.Height = min(d.Top, int(p.Y)), max(d.Height, int(p.Y)+2*margin)
		}
	}
	d.Height -= d.Top
	return d, nil
}

// widestLegible is in pixels.
const widestLegible = 1700

// CanShrink reports whether the drawing stays legible when it is fitted to a desktop's page.
func (d *drawing) CanShrink() bool { return d.Width <= widestLegible }

func hasArrow(arrows []arrow, from, to kube.ID) bool {
	return slices.ContainsFunc(arrows, func(a arrow) bool { return a.from == from && a.to == to })
}

func newBox(v *view, id kube.ID) box {
	entry := v.Get(id)
	b := box{ID: id, State: entry.State, Name: fit(id.Name, labelLength), Detail: fit(id.Kind.Name+" · "+id.Namespace, labelLength+7), Exists: entry.Object != nil}
	if !b.Exists {
		b.State = status.Unknown
	}
	if !b.Exists && v.Covers(id) {
		b.State = status.Missing
	}
	return b
}

func fit(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

// pathOf curves from the right of one box to the left of another, through the points that keep it clear of those between.
func pathOf(from, to dagro.NodeLayout, route []dagro.Point) string {
	points := route
	if leadsRight := to.X > from.X; leadsRight {
		points = []dagro.Point{{X: from.X + boxWidth/2, Y: from.Y}}
		for i := 2; i < len(route)-2; i += 2 { // every second one is in a column of boxes
			points = append(points, dagro.Point{X: route[i].X - boxWidth/2, Y: route[i].Y}, dagro.Point{X: route[i].X + boxWidth/2, Y: route[i].Y})
		}
		points = append(points, dagro.Point{X: to.X - boxWidth/2, Y: to.Y})
	}
	var path strings.Builder
	for i, p := range points {
		if i == 0 {
			fmt.Fprintf(&path, "M%.0f %.0f", p.X+margin, p.Y+margin)
			continue
		}
		middle := (points[i-1].X+p.X)/2 + margin
		fmt.Fprintf(&path, "C%.0f %.0f %.0f %.0f %.0f %.0f", middle, points[i-1].Y+margin, middle, p.Y+margin, p.X+margin, p.Y+margin)
	}
	return path.String()
}
