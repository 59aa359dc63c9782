package life

import "github.com/study-tool/study/sandbox/internal/proc"

// Processes finds the command's descendants by their parents. In a container an orphan
// passes to the command, and so is found too.
func (c *container) Processes() []int {
	if c.exited() || c.process.PID == 0 {
		return nil
	}

	children := map[int][]int{}
	for _, pid := range proc.List() {
		parent := proc.ReadStat(pid).Parent
		children[parent] = append(children[parent], pid)
	}

	found := []int{c.process.PID}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found
}
