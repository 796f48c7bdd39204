package fleet

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
)

// Heap is the size of a process's heap in bytes, garbage included.
type Heap struct {
	Now  uint64 `json:"heap_bytes"`
	Peak uint64 `json:"peak_heap_bytes"`
	// Live leaves the garbage out, and is as of the last collection.
	Live uint64 `json:"live_heap_bytes"`
}

// Heap asks the current process for its heap.
func (n *Node) Heap(ctx context.Context) (heap Heap, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://node/debug/heap", nil)
	if err != nil {
		return heap, err
	}
	resp, err := n.send(req, n.addresses().Debug)
	if err != nil {
		return heap, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&heap)
	return heap, err
}

// Usage is what a node holds of its machine. Sizes are in bytes, and what the system does not tell is zero.
type Usage struct {
	LiveHeap, Resident, Goroutines, OpenFiles float64
	// Disk is what each file or directory in the data directory takes.
	Disk map[string]float64
}

// Usage asks the current process for its metrics, and measures its files.
func (n *Node) Usage(ctx context.Context) (u Usage, err error) {
	heap, err := n.Heap(ctx)
	if err != nil {
		return u, err
	}
	u.LiveHeap = float64(heap.Live)
	err = n.scrape(ctx, map[string]*float64{"process_resident_memory_bytes": &u.Resident, "go_goroutines": &u.Goroutines, "process_open_fds": &u.OpenFiles})
	if err != nil {
		return u, err
	}
	u.Disk, err = n.diskUsage()
	return u, err
}

// scrape reads metrics that have no labels.
func (n *Node) scrape(ctx context.Context, into map[string]*float64) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://node/metrics", nil)
	if err != nil {
		return err
	}
	resp, err := n.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered a request for its metrics with %s", n.Name, resp.Status)
	}
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		if name, value, _ := strings.Cut(lines.Text(), " "); into[name] != nil {
			*into[name], err = strconv.ParseFloat(value, 64)
			if err != nil {
				return fmt.Errorf("the metric %s of %s: %w", name, n.Name, err)
			}
		}
	}
	return lines.Err()
}

func (n *Node) diskUsage() (map[string]float64, error) {
	sizes := map[string]float64{}
	return sizes, filepath.WalkDir(n.DataDir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && !info.IsDir() {
			top, _, _ := strings.Cut(path[len(n.DataDir)+1:], string(filepath.Separator))
			sizes[top] += float64(allocated(info))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // trimmed meanwhile
		}
		return err
	})
}
