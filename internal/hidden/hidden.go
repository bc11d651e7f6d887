// Package hidden lets a public struct carry a value that only this module can reach, and so is promised to nobody.
package hidden

// A Field is embedded in the public struct, under an unexported alias.
type Field[T any] struct{ value T } //nolint:unused // the linter does not follow In

func (f *Field[T]) field() *T { return &f.value } //nolint:unused // the linter does not follow In

// In points to the hidden value of a struct.
func In[T any](holder interface{ field() *T }) *T { return holder.field() }
