package slurm

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/autopilot/autopilot/internal/input"
)

// maxReported bounds the jobs of one report.
const maxReported = 1_000_000

// A Reported is a job in the saved output of squeue or sacct. What that leaves out is zero.
type Reported struct {
	Place              input.Place
	ID, Name, Nodes    string
	Running            bool
	NodeCount          int
	Submit, Start, End time.Time
	Elapsed            time.Duration

	resources job
}

// GPUsEach is how many GPUs the job has on each of so many nodes, or zero if the report does not say.
func (r *Reported) GPUsEach(nodes int) int {
	each, _ := r.resources.gpusEach(max(nodes, 1))
	return each
}

// GPUs is how many the job has in all, or zero.
func (r *Reported) GPUs() int {
	return cmp.Or(int(countGPUs(r.resources.allocated)), r.GPUsEach(r.NodeCount)*max(r.NodeCount, 1))
}

var wordGaps = strings.NewReplacer(" ", "", "_", "")

func isColumn(heading, name string) bool {
	return strings.EqualFold(wordGaps.Replace(heading), wordGaps.Replace(name))
}

func isReportHeader(cells []string) bool {
	return len(cells) > 1 && len(cells) < 500 && slices.ContainsFunc(cells, func(cell string) bool { return isColumn(cell, "JobID") || isColumn(cell, "JobIDRaw") })
}

// IsReport recognises the output of squeue or sacct, in columns or with a delimiter, by its header.
func IsReport(text []byte) bool {
	_, found := openReport("", text[:min(len(text), 1<<15)])
	return found
}

var underline = regexp.MustCompile(`^-+( +-+)+ *$`)

// openReport rewrites columns with bars, so that one reader serves both.
func openReport(path string, text []byte) (*input.Table, bool) {
	quotable := bytes.ReplaceAll(text, []byte(`"`), []byte("'")) // Slurm quotes nothing
	if !bytes.Contains(text[:min(len(text), 1<<12)], []byte("|")) {
		quotable = text
	}
	if table, found := input.NewTable(path, quotable, isReportHeader); found {
		return table, true
	}
	var header, spans []string
	var barred []byte
	lines := strings.Lines(strings.NewReplacer("|", "/", `"`, "'").Replace(string(text)))
	for line := range lines {
		cells := strings.Fields(line)
		switch {
		case header == nil && isReportHeader(cells):
			header = cells
		case header == nil || strings.HasPrefix(line, "CLUSTER: "):
			cells = nil
		case spans == nil && underline.MatchString(strings.TrimSuffix(line, "\n")):
			spans, cells = cells, nil
		case spans != nil:
			cells = cutColumns(line, spans)
		default:
			cells = joinSurplus(cells, header)
		}
		barred = append(append(barred, strings.Join(cells, "|")...), '\n')
	}
	return input.NewTable(path, barred, isReportHeader)
}

// cutColumns follows sacct's dashes, which show where an empty cell is.
func cutColumns(line string, spans []string) (cells []string) {
	for _, span := range spans {
		if width := min(len(span)+1, len(line)); width > 0 {
			cells, line = append(cells, strings.TrimSpace(line[:width])), line[width:]
		}
	}
	return cells
}

// joinSurplus puts the words that a row has too many into its name, or into a reason in brackets at its end.
func joinSurplus(cells, header []string) []string {
	surplus, at := len(cells)-len(header), slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(h, "name") })
	if surplus <= 0 {
		return cells
	}
	if at < 0 || strings.HasPrefix(cells[len(header)-1], "(") {
		at = len(header) - 1
	}
	return slices.Replace(cells, at, at+surplus+1, strings.Join(cells[at:at+surplus+1], " "))
}

// ParseReport reads what [IsReport] recognises. It leaves out job steps.
func ParseReport(path string, text []byte) (jobs []Reported, _ error) {
	table, found := openReport(path, text)
	if !found {
		return nil, input.Place{File: path}.Errorf("this is not the output of squeue or sacct; save it with its header")
	}
	column := func(names ...string) int { // `squeue -o %all` has some twice
		for _, name := range names {
			if at := slices.IndexFunc(table.Header, func(h string) bool { return isColumn(h, name) }); at >= 0 {
				return at
			}
		}
		return -1
	}
	id, name, nodes, state := column("JobID", "JobIDRaw"), column("JobName", "Name"), column("NodeList", "NodeList(Reason)"), column("State", "ST")
	count, tasks, allocated, perNode := column("NNodes", "Nodes", "AllocNodes"), column("NTasks", "Tasks"), column("AllocTRES", "TRES_ALLOC", "ReqTRES"), column("TRES_PER_NODE", "GRES", "AllocGRES")
	submit, start, end, elapsed := column("Submit", "Submit_Time"), column("Start", "Start_Time"), column("End"), column("Elapsed", "ElapsedRaw", "Time")
	for table.Next() {
		r := Reported{Place: table.Place(), ID: table.Text(id), Name: table.Text(name), Nodes: table.Text(nodes), Elapsed: parseElapsed(table.Text(elapsed))}
		if parent, step, isStep := strings.Cut(r.ID, "."); isStep && (step != "0" || len(jobs) > 0 && jobs[len(jobs)-1].ID == parent) {
			continue // a lone 7.0 is a spreadsheet's 7
		}
		r.ID = strings.TrimSuffix(r.ID, ".0")
		if strings.HasPrefix(r.Nodes, "(") || strings.HasPrefix(r.Nodes, "None") || r.Nodes == "n/a" {
			r.Nodes = ""
		}
		r.NodeCount, _ = strconv.Atoi(table.Text(count))
		r.Running = slices.Contains([]string{"R", "RUNNING"}, strings.ToUpper(table.Text(state)))
		r.Submit, r.Start, r.End = parseTime(table.Text(submit)), parseTime(table.Text(start)), parseTime(table.Text(end))
		if r.Elapsed == 0 && !r.Start.IsZero() && r.End.After(r.Start) {
			r.Elapsed = r.End.Sub(r.Start)
		}
		r.resources = job{tasks: table.Text(tasks), allocated: table.Text(allocated), perNode: table.Text(perNode)}
		if jobs = append(jobs, r); len(jobs) > maxReported {
			table.Failf("there are more than %d jobs; ask Slurm for a shorter time", maxReported)
		}
	}
	return jobs, table.Err()
}

// parseTime gives zero for the likes of Unknown.
func parseTime(text string) time.Time {
	if seconds, err := strconv.ParseUint(text, 10, 36); err == nil { // with SLURM_TIME_FORMAT=%s
		return time.Unix(int64(seconds), 0)
	}
	at, _ := time.Parse("2006-01-02T15:04:05", strings.Replace(text, " ", "T", 1))
	return at
}

// parseElapsed reads [days-][hours:]minutes:seconds, or seconds.
func parseElapsed(text string) (elapsed time.Duration) {
	parts, units := strings.Split(strings.Replace(text, "-", ":", 1), ":"), []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if len(parts) > len(units) {
		return 0
	}
	for i, part := range parts {
		unit := units[len(units)-len(parts)+i]
		if number, err := strconv.ParseFloat(part, 64); err == nil && number >= 0 && number*unit.Hours() < 1e5 {
			elapsed += time.Duration(number * float64(unit))
		}
	}
	return elapsed
}
