package cli

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"replicator/internal/cli/setup"
)

// nextSteps is what a command prints after writing nodes' folders: a shell script, or JSON.
type nextSteps struct {
	Dir       string    `json:"dir"`
	CA        string    `json:"ca"`
	TokenFile string    `json:"token_file"`
	Nodes     []newNode `json:"nodes"`
	Commands  []string  `json:"commands"`

	script []string
}

type newNode struct {
	Region string `json:"region"`
	Node   string `json:"node,omitempty"`
	Config string `json:"config"`
	URL    string `json:"url"`
	Link   string `json:"link"`
}

// newNextSteps returns a script whose first steps start the nodes. Its comments
// must hold no shell metacharacters, since zsh runs pasted comments as commands.
func newNextSteps(dir string, nodes []setup.Node) *nextSteps {
	s := &nextSteps{Dir: dir, CA: filepath.Join(dir, setup.CAFile), TokenFile: filepath.Join(dir, setup.AdminTokenFile)}
	var here []string
	for _, n := range nodes {
		config := filepath.Join(dir, n.Folder(), setup.RegionFile)
		s.Nodes = append(s.Nodes, newNode{Region: n.Region, Node: n.Name, Config: config, URL: n.URL(), Link: n.Link()})
		if n.Local() {
			here = append(here, command("serve", "--config", config)+" &")
		} else {
			s.script = append(s.script, "# Copy the folder "+n.Folder()+" to "+n.Host+", and run there: replicator serve --config "+path.Join(n.Folder(), setup.RegionFile))
		}
	}
	if len(here) > 0 {
		s.section("Start what runs on this machine.", here...)
	}
	return s
}

func (s *nextSteps) section(comment string, commands ...string) {
	if len(s.script) > 0 {
		s.script = append(s.script, "")
	}
	s.script = append(s.script, "# "+comment)
	s.script = append(s.script, commands...)
	s.Commands = append(s.Commands, commands...)
}

// useMesh adds the commands that point the command line at the mesh. They read the
// token from its file, so that it shows neither in the terminal nor in the shell's history.
func (s *nextSteps) useMesh(servers string) {
	s.section("Point the command line at the mesh.",
		"export REPLICATOR_SERVER="+shellWord(servers),
		"export REPLICATOR_CA="+shellWord(s.CA),
		`export REPLICATOR_TOKEN="$(cat `+shellWord(s.TokenFile)+`)"`)
}

func (s *nextSteps) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return printJSON(w, s)
	}
	return printLines(w, s.script...)
}

func urlsOf(nodes []setup.Node) string {
	urls := make([]string, len(nodes))
	for i, n := range nodes {
		urls[i] = n.URL()
	}
	return strings.Join(urls, ",")
}

// program returns the path by which this program was started, since it need not be on the PATH.
func program() string {
	name := os.Args[0]
	if absolute, err := filepath.Abs(name); err == nil && strings.Contains(name, "/") {
		name = absolute
	}
	return shellWord(name)
}

func command(args ...string) string {
	line := program()
	for _, arg := range args {
		line += " " + shellWord(arg)
	}
	return line
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:,@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
