package workload

import (
	"math/rand/v2"
	"testing"
)

func TestAListingFindsEachEntryAndNoOther(t *testing.T) {
	for _, count := range []int{0, 1, pageRows, (cachedPages+2)*pageRows + 5} {
		random := rand.New(rand.NewPCG(1, uint64(count)))
		l := new(listing)
		defer l.close()
		all := make([]listed, count)
		for i := range all {
			// Half of the keys have one mark, so only the entries tell them apart.
			key := [2]uint64{random.Uint64(), random.Uint64() << (i % 2 * 32)}
			all[i] = listed{key, uint32(i), random.Uint32(), random.Uint32(), random.Uint32(), i%3 == 0}
			if err := l.add(all[i]); err != nil {
				t.Fatal(err)
			}
		}

		findAll := func(guess func(place int) int) {
			for _, place := range random.Perm(count) {
				if got, found, err := l.find(all[place].key, guess(place)); got != all[place] || !found || err != nil {
					t.Fatalf("entry %d of %d: got %v, %t, %v", place, count, got, found, err)
				}
			}
		}
		findAll(func(place int) int { return place })
		if l.slots != nil {
			t.Errorf("%d entries were indexed though every guess was right", count)
		}
		findAll(func(place int) int { return 2*place - 7 })

		for guess := range 1000 {
			if _, found, err := l.find([2]uint64{random.Uint64(), 1 << 32}, guess); found || err != nil {
				t.Fatalf("a key that is none of %d: got %t, %v", count, found, err)
			}
		}
	}
}
