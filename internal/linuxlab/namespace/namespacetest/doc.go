// Package namespacetest gives tests a network of their own.
package namespacetest
